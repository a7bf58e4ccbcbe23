"""Values that their column gives away in an SQL INSERT."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spanloom_ingestion.redaction.detectors.values import holds
from spanloom_ingestion.redaction.entities import Match
from spanloom_ingestion.redaction.keys import entity_of_key
from spanloom_ingestion.redaction.scanner import at_each
from spanloom_ingestion.redaction.view import View

_MAX_COLUMN_LIST = 4000
_COLUMNS = re.compile(rb"""\(([\w\s,."`\[\]]++)\)\s*+\w++\s*+\(""")
_STRING = rb"'(?:[^'\x00]|''|\x00(?!\n))*+'"
# One level of calls, as in crypt('...', gen_salt('bf')), and one more within it.
_CALL = rb"\((?:%s|[^'()\x00]|\((?:%s|[^'()\x00])*+\))*+\)" % (_STRING, _STRING)
_CELL = re.compile(rb"\s*+((?:%s|%s|[^'(),\x00]|\x00(?!\n))*+)(,|\)\s*+,\s*+\(|\))" % (_STRING, _CALL))
_LITERAL = re.compile(rb"""'((?:[^']|'')*+)'|\A"([^"]*+)"|\A(\d{3,}+)\s*+\Z""")


def _rows(view: View, place: int) -> Iterator[Match]:
    data = view.literal
    opening = data.rfind(b"(", max(place - _MAX_COLUMN_LIST, 0), place - 1)
    if opening < 0 or not (columns := _COLUMNS.fullmatch(data, opening, place)):
        return
    entities = [entity_of_key(name.decode().strip()) for name in columns[1].split(b",")]
    column = 0
    while any(entities) and column < len(entities) and (cell := _CELL.match(data, place)):
        view.seconds_left()
        if (entity := entities[column]) and (literal := _LITERAL.search(cell[1])):
            start, end = literal.span(literal.lastindex or 0)
            if holds(entity, cell[1][start:end]):
                yield cell.start(1) + start, cell.start(1) + end, entity
        if cell[2] == b")":
            return
        place, column = cell.end(), column + 1 if cell[2] == b"," else 0


# With a bounded repeat such as \s{0,32} before the word, Hyperscan 5.4 misses matches in longer texts.
DETECTORS = [at_each(rb"(?i)\)\s*values\s*\(", _rows)]
