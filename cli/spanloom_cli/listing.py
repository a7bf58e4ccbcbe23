"""Prints records as aligned columns, or as JSON Lines."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Annotated, TypeVar

import typer

from spanloom_core.paging import MAX_PAGE

Record = TypeVar("Record")
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


def every_page(read: Callable[[int, int | None], tuple[list[Record], bool]], cursor: str) -> list[Record]:
    """`read(first, after)` gives a page and whether there are more; `cursor` names the attribute that it goes by."""
    records, has_more = read(MAX_PAGE, None)
    while has_more:
        page, has_more = read(MAX_PAGE, getattr(records[-1], cursor))
        records += page
    return records


def print_records(records: Sequence[Mapping[str, object]], as_json: bool, empty: str) -> None:
    if as_json:
        import msgspec

        for record in records:
            typer.echo(msgspec.json.encode(record))
    elif not records:
        typer.echo(empty)
    else:
        rows = [[name.upper() for name in records[0]], *([*map(_cell, record.values())] for record in records)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}Z"
    return "-" if value is None else str(value)
