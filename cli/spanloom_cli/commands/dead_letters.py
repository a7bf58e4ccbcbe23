"""Lists and replays the Kafka messages that a worker could not store."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from spanloom_cli.options import DataDir, load_settings
from spanloom_core.errors import SpanloomError

if TYPE_CHECKING:
    from spanloom_ingestion.kafka.dead_letters import DeadLetter, DeadLetters

dead_letters = typer.Typer(help="See and replay the Kafka messages that could not be stored.", no_args_is_help=True)


@dead_letters.command("list")
def list_waiting(data_dir: DataDir = None) -> None:
    """Show the dead letters that have not been replayed: time, project, partition and offset, size and reason."""
    count = 0
    for letter in _readable(_open(data_dir).waiting()):
        count += 1
        where = f"{letter.project or '-'}  {letter.partition}@{letter.offset}"
        print(f"{letter.failed_at:%Y-%m-%dT%H:%M:%SZ}  {where}  {len(letter.value or b''):,} bytes  {letter.reason}")
    if not count:
        print("No dead letters are waiting.")


@dead_letters.command()
def replay(data_dir: DataDir = None) -> None:
    """Send the waiting dead letters to the workers again. One that fails again is listed again."""
    print(f"Dead letters replayed: {sum(1 for _ in _readable(_open(data_dir).replay()))}.")


def _open(data_dir: Path | None) -> DeadLetters:
    from spanloom_ingestion.kafka.dead_letters import DeadLetters

    return DeadLetters(load_settings(data_dir))


def _readable(letters: Iterable[DeadLetter | None]) -> Iterator[DeadLetter]:
    unreadable = 0
    for letter in letters:
        if letter is None:
            unreadable += 1
        else:
            yield letter
    if unreadable:
        raise SpanloomError(
            f"Dead letters that this secret key does not open: {unreadable}. Use the workers' SPANLOOM_SECRET_KEY or "
            "--data-dir."
        )
