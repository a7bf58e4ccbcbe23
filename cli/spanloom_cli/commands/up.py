"""`spanloom up`."""

from __future__ import annotations

from typing import Annotated

import typer

from spanloom_cli.options import DataDir, load_settings


def up(
    demo: Annotated[bool, typer.Option("--demo", help="Fill a project named demo with synthetic traffic.")] = False,
    headless: Annotated[bool, typer.Option("--headless", help="Leave out the dashboard and Dagster.")] = False,
    data_dir: DataDir = None,
    port: Annotated[
        int | None, typer.Option(help="For OTLP/HTTP and GraphQL; 0 picks free ports for everything.")
    ] = None,
) -> None:
    """Run the whole platform in the foreground, until interrupted."""
    from spanloom_cli.platform import run_platform

    run_platform(load_settings(data_dir, port=port), demo=demo, headless=headless)
