"""Values that their heading gives away: a column's in CSV, tab-separated text and Markdown, or a row's in Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from spanloom_ingestion.redaction.detectors.values import EVERYDAY_WORD, holds
from spanloom_ingestion.redaction.entities import SECRET, Match
from spanloom_ingestion.redaction.keys import KEY_ENDING, MAX_KEY_LENGTH, entity_of_key
from spanloom_ingestion.redaction.scanner import any_of, at_each
from spanloom_ingestion.redaction.view import View

_MAX_LINE = 2000
_MAX_COLUMNS = 100
_TELLING_HEADING = any_of(
    r"ssn pass(?:word|wd) secret api[_~]?key pin cvv (?:phone|mobile)(?:[_~]?number)? (?:first|last|full|sur)[_~]?name"
)
_HEADING = re.compile(rb' *+"?[\w ./()#*-]{0,40}+"?\r?')
_RULE = re.compile(rb"\n\|[ :]*+-[ :|-]*+\r?(?![^\n\"])")  # under a Markdown table's headings
_LAST_CELL = re.compile(rb" *+`?([^|`\n\x00]{1,256}?)`? *+\|(?= *+[\r\n\x00\"])")
_TYPE = re.compile(rb"(?i)(?:text|(?:var)?char|blob|uuid|integer|number|object|secret|password)(?:\(\d+\))?")


@lru_cache(maxsize=256)
def _row(delimiter: bytes, wanted: tuple[bool, ...]) -> re.Pattern[bytes]:
    """A group for each wanted cell. The last row may end at the quote of a JSON string that holds the table."""
    cell = rb'"[^"\n]*+"|[^"\r\n%s]*+' % re.escape(delimiter)
    cells = ((b"(%s)" if is_wanted else b"(?:%s)") % cell for is_wanted in wanted)
    return re.compile(rb'\n%s(?=["\r\n])\r?' % re.escape(delimiter).join(cells))


def _columns(view: View, place: int) -> Iterator[Match]:
    data, earliest = view.literal, max(place - _MAX_LINE, 0)
    start, end = data.rfind(b"\n", earliest, place - 1), data.find(b"\n", place - 1, place + _MAX_LINE)
    if start < 0 or end < 0:
        return
    line = data[start + 1 : end].rpartition(b'":')[2]
    delimiter = max((b",", b"\t", b"|"), key=line.count)
    headings = line.split(delimiter)
    if delimiter == b"|" and (rule := _RULE.match(data, end)):
        end = rule.end()
    elif delimiter == b"|" or data[earliest:start].rpartition(b"\n")[2].count(delimiter) == len(headings) - 1:
        return  # a row, such as "password,string" in a list of fields
    if not 1 < len(headings) <= _MAX_COLUMNS or not all(map(_HEADING.fullmatch, headings[1:])):
        return
    entities = [entity_of_key(heading.decode(errors="ignore")) for heading in headings]
    pattern, wanted = _row(delimiter, tuple(map(bool, entities))), list(enumerate(filter(None, entities), 1))
    while row := pattern.match(data, end):
        view.seconds_left()
        end = row.end()
        for group, entity in wanted:
            if holds(entity, value := row[group].strip(b' "')):
                first = row.start(group) + row[group].index(value)
                yield first, first + len(value), entity


def _labelled_row(view: View, place: int) -> Iterator[Match]:
    """| password | hunter2 |, unless it is a table's headings, or describes the field."""
    data = view.literal
    before, bar, label = data[place - MAX_KEY_LENGTH : place - 1].rpartition(b"|")
    if not bar or before.rstrip(b" ")[-1:] not in b'\n"' or not (cell := _LAST_CELL.match(data, place)):
        return
    entity, value = entity_of_key(label.decode(errors="ignore")), cell[1]
    if not entity or not holds(entity, value) or _TYPE.fullmatch(value) or _RULE.match(data, data.find(b"\n", place)):
        return
    is_description = b" " in value or EVERYDAY_WORD.fullmatch(value) if entity == SECRET else value.count(b" ") > 8
    if not is_description:
        yield *cell.span(1), entity


DETECTORS = [
    at_each(rb"(?i)(?:%s)[*`:]{0,3} {1,32}\|" % KEY_ENDING, _labelled_row),
    at_each(
        rb'(?i)(?:[,\t\n"]|\| +)(?:\w+[_ ])?%s"?(?:[,\t]"?\w| +\|)|(?:[,\t]"?)(?:\w+[_ ])?%s"?\r?\n'
        % (_TELLING_HEADING, _TELLING_HEADING),
        _columns,
    ),
]
