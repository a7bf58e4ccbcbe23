"""The limits of a page, and cursors that are a row's number."""

from __future__ import annotations

import re

from spanloom_core.errors import InvalidInputError

MAX_PAGE = 1_000
MAX_PAGE_BYTES = 16_000_000  # of text; a page of large rows ends early


def check_page_size(first: int, limit: int = MAX_PAGE) -> None:
    if not 1 <= first <= limit:
        raise InvalidInputError(f"`first` must be between 1 and {limit}.")


def number_of(cursor: str | None) -> int | None:
    if cursor is not None and not re.fullmatch(r"[0-9]{1,18}", cursor):
        raise InvalidInputError("`after` is not a cursor from this list.")
    return None if cursor is None else int(cursor)
