"""`spanloom backup` and `spanloom restore`."""

from __future__ import annotations

import signal
from pathlib import Path
from typing import Annotated

import typer

from spanloom_cli.options import DataDir, load_settings


def backup(
    archive: Annotated[Path, typer.Argument(help="The file to write, such as spanloom.tar.gz.")],
    data_dir: DataDir = None,
) -> None:
    """Save an embedded platform to one file, whether it is running or not."""
    from spanloom_cli.backup.save import save

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that nothing half-made is left
    save(load_settings(data_dir), archive.expanduser())
    typer.echo(f"Wrote {archive}. It holds the platform's secret and all stored text: keep it private.")


def restore(
    archive: Annotated[Path, typer.Argument(help="A file that `spanloom backup` wrote.")],
    data_dir: DataDir = None,
) -> None:
    """Unpack a backup into a new or empty data folder."""
    from spanloom_cli.backup.archive import unpack

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = load_settings(data_dir).data_dir
    taken_at = unpack(archive.expanduser(), folder)
    typer.echo(f"Restored the backup of {taken_at} to {folder}. Start it with `spanloom up`.")
    typer.echo("Erasures and revocations made since then are not in it: repeat them.")
