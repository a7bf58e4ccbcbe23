"""Runs of digits: cards, social security numbers, Aadhaar numbers and phones.

A run can hold several values ("4111 1111 1111 1111 12/27"), so dates and values with a checksum or a fixed shape are
taken out first, and what is left is tried as a phone number.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from spanloom_ingestion.redaction.detectors import phones
from spanloom_ingestion.redaction.detectors.cues import (
    ACCOUNT,
    NOT_PERSONAL,
    PERHAPS_PHONE,
    cue_after,
    cue_before,
    is_label,
)
from spanloom_ingestion.redaction.detectors.ips import IPV4
from spanloom_ingestion.redaction.entities import AADHAAR, CARD, PHONE, SSN, Match
from spanloom_ingestion.redaction.scanner import Detector
from spanloom_ingestion.redaction.view import MARGIN, View

_GAP_NOT_DOT = rb"(?: [-/] |[ -]?\( ?| ?\)[ .-]?|  |[ /-]|[/-] )"
_GAP = rb"(?:\.|%s)" % _GAP_NOT_DOT
_RUN = re.compile(rb"\d*+(?:%s\d++)*+" % _GAP)
_RUN_REVERSED = re.compile(rb"\d++(?:(?: [-/] | ?\([ -]?|[ .-]?\) ?|  |[ ./-]| [/-])\d++)*+(?: ?\()?(?: ?\+\(?)?")
_NOT_DIGITS = b" ./-()+"
_NOT_A_YEAR = rb"(?:\d{1,3}|\d{5,}|(?:[03-9]\d|1[0-8]|2[1-9])\d\d)"
_TRIGGER = rb"%s(?:%s)(?:[^\da-fA-FT]|[eE][xX])" % (
    rb"(?:[^\w.-]|[^\d]\.|_|\W-|(?:[g-zG-Z][a-fA-F]{0,2}|\Wcc)-?)",  # not inside a decimal or a hex id
    b"|".join(
        [
            rb"\d{7,12}|\d{14,15}|\d{17,18}|(?:[02-9]\d|1[0-4])\d{11,17}",  # all but timestamps
            rb"%s%s(?:\d%s?){3,}\d" % (_NOT_A_YEAR, _GAP_NOT_DOT, _GAP),
            rb"(?:19|20)\d\d(?: \d%s?\d%s?|[/-]\d\d)\d(?:%s?\d)+" % (_GAP, _GAP, _GAP),  # all but ISO dates
            rb"\d+\.\d+%s(?:\d%s?)+\d" % (_GAP, _GAP),
            rb"(?:\+\d{1,3}|0\d{1,4})\.\d{5,}",
        ]
    ),
)
_JOINED_BEFORE = re.compile(rb"(?<=[^\W_])(?![+(])|(?<=_)\d++(?![ -]\d)|(?<=\w-)(?=\d)")
_JOINED_AFTER = re.compile(rb"(?![xX]\d|[eE][xX])(?:[A-Za-z_]|-\d*[A-Za-z])")
# Digits after a key, or after another number in a list. Matched on reversed bytes.
_JSON_VALUE_REVERSED = re.compile(rb'[",}\]\n](\d++)(?:("?)\[? ?:"([\w.-]++)"|(?: |\s{2,}+),\d|,\d++[,\[])')
_SHORT_ITEMS = re.compile(rb"(?:,\s*+[1-9]\d{0,11}+(?=[,\]]))++")
_VAGUE_KEY = re.compile(rb"(?i)^(?:value|number|no|num|primary|main|default)$")  # an outer key may say what it is
_UUID_PART = re.compile(rb"[\da-fA-F]{8}-[\da-fA-F]{4}-|-[\da-fA-F]{4}-[\da-fA-F]{12}")
_PHONE_CUES = (PHONE, PERHAPS_PHONE)
_MINUTES = re.compile(rb":\d\d(?!\d)")

_ALONE = rb"(?<!\d)(?<!\d[.-])(?:%s)(?!\d|-\d{3}|\.\d*[1-9])"
_DAY, _MONTH, _YEAR = rb"(?:0?[1-9]|[12]\d|3[01])", rb"(?:0?[1-9]|1[0-2])", rb"(?:19|20)\d\d"
_YEAR_FIRST = rb"%s([./-])%s\1%s" % (_YEAR, _MONTH, _DAY)
_YEAR_LAST = rb"%s([./-])%s\2(?:%s|\d\d(?![ ./-]\d\d[ ./-]\d))" % (_DAY, _DAY, _YEAR)  # not 06.12.34.56.78, a phone
_DATE = re.compile(rb"(?<![\d+])(?<!\d[./-])(?:%s|%s)(?!\.?\d)" % (_YEAR_FIRST, _YEAR_LAST))
_DATE_OR_IP = re.compile(rb"%s|(?<![+.])%s(?!\.\d)" % (_DATE.pattern, IPV4.pattern))
_CARD = re.compile(
    _ALONE % rb"\d{12,19}|\d{4}(?:(?: - |  |[ ./-])\d{4}){3}|\d{4}([ .-])\d{6}\1\d{4,5}|\d{6} \d{13}|\d{8} \d{8}"
)
# Unusual groupings count only at the start of a run, or any table of numbers would be full of cards.
_LEADING_CARDS = [
    re.compile(rb"\d{4}([ .-])\d{4}\1\d{4}\1\d{4}\1\d{1,3}(?![\d/])"),
    re.compile(rb"\d{4}([ .-])\d{4}\1\d{4}\1\d{1,3}(?![\d/])"),
    re.compile(rb"\d{4}(?:[ .-]\d{3,6}){2,4}$"),
]
_SHORT_RUN = 48
# Issuers' prefixes and lengths. Timestamps start with 1 and have 13, 16 or 19 digits, so none fits.
_ISSUED = re.compile(
    rb"4(?:\d{12}|\d{15}|\d{17,18})|(?:5[1-5]|2[2-7]|8[126]|9[78])\d{14}|220[0-4]\d{13,15}|3\d{13,15}|3[56]\d{15,17}"
    rb"|(?:1800|2131)\d{11}|(?:5[06-9]|6\d|06)\d{10,17}|81\d{15,17}"
)
_MAJOR_BRAND = re.compile(rb"(?:4\d|5[1-5]|2[2-7]|6[025]|35)\d{14}|3[47]\d{13}")  # a card, even if called an id
_TIMESTAMP = re.compile(rb"1[5-9]\d{8}(?:\d{3}){0,3}")
_SSN = re.compile(_ALONE % rb"\d{3}([ .-]| - )\d\d\1\d{4}")
_AADHAAR = re.compile(_ALONE % rb"(?<!\+)[1-9]\d{3}([ -]?)\d{4}\1\d{4}(?! \d{4}\b)")
_KEEP = ""  # in place of an entity type: this part of the run is accounted for, and stays


def _is_card(view: View, found: re.Match[bytes], whole_run: bool) -> bool:
    view.seconds_left()
    digits = found[0].translate(None, _NOT_DIGITS)
    grouped, issued = len(digits) < len(found[0]), _ISSUED.fullmatch(digits)
    if not 12 <= len(digits) <= 19 or (view.data[found.start() - 1] == ord("+") and len(digits) < 16):
        return False
    if not issued and (not whole_run or _TIMESTAMP.fullmatch(found[0])):
        return False
    cue = cue_before(view.data, found.start())
    if cue == CARD and issued and len(digits) == 16:
        return True  # a mistyped number gives nearly all of the real one away
    if cue == AADHAAR and len(digits) == 12:
        return False
    plausible = (
        cue == CARD
        or (cue not in NOT_PERSONAL and (issued or (grouped and len(digits) == 16)))
        or (issued and grouped and len(digits) >= 15)
        or _MAJOR_BRAND.fullmatch(digits)
    )
    return bool(plausible) and view.validators.card(digits.decode())


def _cards(view: View, start: int, end: int) -> Iterator[Match]:
    data, place = view.data, start + (view.data[start] == ord("("))
    for shape in _LEADING_CARDS:
        if (found := shape.match(data, place, end)) and _is_card(view, found, found.end() == end):
            yield *found.span(), CARD
            place = found.end()
            break
    while found := _CARD.search(data, place, end):
        place = found.end()
        if _is_card(view, found, found.start() <= start + 1 and found.end() == end):
            yield *found.span(), CARD
        elif end - start <= _SHORT_RUN:
            place = found.start() + 1


def _dates_and_ips(view: View, start: int, end: int) -> Iterator[Match]:
    return ((*found.span(), _KEEP) for found in _DATE_OR_IP.finditer(view.data, start, end))


def _ssns(view: View, start: int, end: int) -> Iterator[Match]:
    for found in _SSN.finditer(view.data, start, end):
        # Presidio turns down numbers that were never issued. In the usual dashed form, they go all the same.
        is_usual = found[1] == b"-" and view.data[start] != ord("+")
        cue = SSN if is_usual else cue_before(view.data, found.start())
        plausible = found.span() == (start, end) and cue != PHONE and cue not in NOT_PERSONAL
        if cue == SSN or (plausible and not view.validators.not_ssn(found[0].decode())):
            yield *found.span(), SSN


def _aadhaar(view: View, start: int, end: int) -> Iterator[Match]:
    if found := _AADHAAR.match(view.data, start + (view.data[start] == ord("(")), end):
        cue = cue_before(view.data, start)
        plausible = cue != PHONE and (found[1] or cue not in NOT_PERSONAL)
        if cue == AADHAAR or (plausible and view.validators.aadhaar(found[0].decode())):
            yield *found.span(), AADHAAR


_SHAPES = ((_dates_and_ips, 7), (_cards, 12), (_ssns, 9), (_aadhaar, 12))  # each with the fewest digits worth a look


def _values(view: View, start: int, end: int, first_shape: int = 0) -> Iterator[Match]:
    data = view.data
    count = len(data[start:end].translate(None, _NOT_DIGITS))
    if count < phones.MIN_DIGITS:
        return
    view.seconds_left()
    start, end = phones.trimmed(data, start, end)
    for index, (shape, fewest) in enumerate(_SHAPES[first_shape:], first_shape):
        if count >= fewest and (matches := list(shape(view, start, end))):
            for match in matches:
                if match[0] > start:
                    yield from _values(view, start, match[0], index + 1)
                if match[2] != _KEEP:
                    yield match
                start = match[1]
            if end > start:
                yield from _values(view, start, end, index + 1)
            return
    cue = cue_before(data, start)
    if cue == SSN and count == 9:
        yield start, end, SSN
    else:
        yield from phones.find(data, start, end, cue)


def _without_neighbours(view: View, start: int, end: int) -> tuple[int, int]:
    """Drops a first or last group that belongs to an id (INV-2024-001234) or a time of day."""
    data = view.data
    is_card_shaped = _MAJOR_BRAND.fullmatch(data[start:end].translate(None, _NOT_DIGITS))
    if is_card_shaped and not _UUID_PART.search(data, start - 5, end + 6):
        return start, end
    if _MINUTES.match(data, end) or (_JOINED_AFTER.match(data, end) and cue_after(data, end) not in _PHONE_CUES):
        end = max(data.rfind(b" ", start, end), start)
    is_minutes = (
        data[start - 1] == ord(":") and data[start - 2 : start - 1].isdigit() and _MINUTES.match(data, start - 1)
    )
    if is_minutes or (_JOINED_BEFORE.match(data, start) and not is_label(data, start)):
        start = data.find(b" ", start, end) + 1 or end
    return start, end


@lru_cache(maxsize=4096)
def _cue_of_key(reversed_key: bytes) -> str | None:
    key = reversed_key[::-1]
    return PERHAPS_PHONE if _VAGUE_KEY.search(key) else cue_before(bytes(MARGIN) + key, MARGIN + len(key))


def _end_of_json_ids(data: bytes, place: int) -> int:
    """A short cut for the plain numbers that JSON is full of. It gives 0 for one that needs the full look."""
    found = _JSON_VALUE_REVERSED.match(data[place - 1 : place - MARGIN : -1])
    if not found:
        return 0
    backwards, quote, key = found.groups()
    digits, cue = backwards[::-1], _cue_of_key(key) if key else None
    if cue in NOT_PERSONAL:
        return 0 if _MAJOR_BRAND.fullmatch(digits) else place - 1
    if cue not in (None, ACCOUNT) or (len(digits) > 12 and _ISSUED.fullmatch(digits)):
        return 0
    if quote or digits[0] == ord("0"):
        return 0 if len(digits) == 12 or phones.BARE.fullmatch(digits) else place - 1
    rest_of_list = _SHORT_ITEMS.match(data, place - 1)
    return rest_of_list.end() if rest_of_list else place - 1


def _confirm(view: View, places: Iterable[int]) -> Iterator[Match]:
    data, end = view.data, 0
    for place in places:
        if place <= end + 2:
            continue
        if harmless_until := _end_of_json_ids(data, place):
            end = harmless_until
            continue
        inside = place - 1 if data[place - 2] <= ord("9") else place - 2
        before, after = _RUN_REVERSED.match(data[inside - 1 : inside - MARGIN : -1]), _RUN.match(data, inside)
        if not before or not after:
            continue
        start, end = inside - before.end(), after.end()
        # Most runs are timestamps, dates and ids, and are let go at once.
        if data[start:end].isdigit() and not _MAJOR_BRAND.fullmatch(data, start, end):
            cue = cue_before(data, start)
            if cue in NOT_PERSONAL or (cue != PHONE and _TIMESTAMP.fullmatch(data, start, end)):
                continue
        elif _DATE.fullmatch(data, start, end):
            continue
        yield from _values(view, *_without_neighbours(view, start, end))


DETECTORS = [Detector(_TRIGGER, _confirm)]
