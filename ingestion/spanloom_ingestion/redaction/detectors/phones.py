"""Whether a run of digits is a phone number.

It goes by shape and by the words around, not by numbering plans: a mistyped or newly issued number is as personal.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from spanloom_ingestion.redaction.detectors import cues
from spanloom_ingestion.redaction.entities import PHONE, Match

MIN_DIGITS = 7
_MAX_DIGITS = 17  # 15 by E.164, after a prefix for calling abroad
_GROUP = re.compile(rb"\d+")
_EXTENSION = re.compile(rb"(?i),? ?(?:x|ext\.?|extension) ?\d{1,6}\b")
_AMONG_OTHERS = re.compile(
    rb"(?<!\d)(?<!\d[.-])(?:%s)(?![.-]?\d)"
    % rb"|".join(
        [
            # North America
            rb"(?:1[ .-]?)?(?:\(\d{3}\)[ .-]?\d{3}[ .-]?|\d{3}[./-]\d{3}[.-]|[2-9]\d\d [2-9]\d\d )\d{4}",
            rb"0[1-9](?:[ -]?\d){8,9}(?= 0[1-9]| / | - |  |$)",  # with a trunk prefix
            rb"[6-9]\d{4} ?\d{5}(?= ?/ ?[6-9]\d{4} ?\d{5}|$)",  # India
        ]
    )
)
_WITH_AREA_CODE = re.compile(rb"(?:\d{1,4}[ -]?)?\( ?(?!(?:19|20)\d\d\))\d{1,5} ?\)[ .-]?\d[\d .-]+")
_DECIMAL = re.compile(rb"(?:\+ ?)?(?:[1-9]\d*|0)\.\d+(?:[ /-]+\d+(?:\.\d+)?)*|(?:\d+[ /-]+)+\d+\.\d+(?: [\d. ]+)?")
_DIALLED_WITH_DOT = re.compile(rb"\+\d{1,3}\.\d{9,12}")  # as domain registries write it
_THOUSANDS = re.compile(rb"[1-9]\d{0,2}(?:([ .])\d{3})(?:\1\d{3})*")
_MONEY_BEFORE = re.compile(rb"(?:\$|\xe2\x82[\xac\xb9]|\xc2[\xa3\xa5]) ?\Z")
_CENTS = re.compile(rb",\d\d?\b|%")
_HALVES = re.compile(rb"\d{3,4}\.\d{4}")
_OWN_NUMBER = re.compile(rb"(?i)\b(?:my|his|her|our|their|your|new) number(?: is|'s)?:? \Z")
_YEARS = re.compile(rb"(?:1[5-9]|20)\d\d(?:(?: ?[/-] ?| )(?:1[5-9]|20)\d\d)+")
_OTHER_NUMBERS = re.compile(
    rb"[1-9]\d*/\d+"  # so many out of so many
    rb"|(?:19|20)\d\d(?:[01]\d[0-3]\d)?[/-]\d+|(?:19|20)\d\d \d\d \d\d"  # numbered within a year or a day
    rb"|\d*0 ?- ?\d*00|[1-9]\d*(?: \d*00)+"  # round figures
    rb"|\d{5}-\d{3,4}|97[89]-\d[\d-]+|\d-\d+-\d+-\d"  # postcodes and ISBNs
    rb"|\d{1,3}(?:\.\d{1,3}){3}(?:/\d+)?"
)
BARE = re.compile(rb"0[1-9]\d{7,10}|00[1-9]\d{9,12}|1?[2-9]\d{9}|91[6-9]\d{9}")
_REQUEST_LINE = re.compile(rb'HTTP/[\d.]+" \Z')  # in an access log, the status and the size follow it
_JSON_NUMBER = re.compile(rb'(?:":|\[|\d,)\s*\Z')


def trimmed(data: bytes, start: int, end: int) -> tuple[int, int]:
    """Without separators at either end, or a bracket that the number does not close."""
    text = data[start:end].rstrip(b" ./-()+")
    end = start + len(text)
    text = text.lstrip(b" ./-)")
    if text.startswith(b"(") and b")" not in text:
        text = text.lstrip(b"( ")
    return end - len(text), end


def _is_phone(data: bytes, start: int, end: int, cue: str | None) -> bool:
    text = data[start:end]
    groups = _GROUP.findall(text)
    count = sum(map(len, groups))
    if count < MIN_DIGITS or len(groups[0]) > _MAX_DIGITS or _YEARS.fullmatch(text):
        return False
    if _DECIMAL.fullmatch(text):
        return bool(_DIALLED_WITH_DOT.fullmatch(text)) or (cue == PHONE and _HALVES.fullmatch(text) is not None)
    if text.startswith((b"+", b"(+")):
        return cue == PHONE or (count >= 8 and not groups[0].startswith(b"0"))
    if _WITH_AREA_CODE.fullmatch(text):
        return True
    following = cues.cue_after(data, end)
    if following == cues.QUANTITY or _MONEY_BEFORE.search(data, start - 4, start):
        return False
    if PHONE in (cue, following) or _OWN_NUMBER.search(data, start - 24, start):
        return True
    if count > _MAX_DIGITS or _REQUEST_LINE.search(data, start - 10, start):
        return False
    is_something_else = cue in cues.NOT_PERSONAL or cue == cues.ACCOUNT
    if len(groups) == 1:
        return not is_something_else and _is_bare_phone(data, start, text)
    if cues.PERHAPS_PHONE in (cue, following) and not _OTHER_NUMBERS.fullmatch(text):
        return True
    if text.startswith(b"0"):
        has_trunk_prefix = max(len(groups[0]), min(len(groups[1]), len(groups[-1]))) > 1
        is_long_enough = 8 <= count <= (_MAX_DIGITS if text.startswith(b"00") else 13)
        return has_trunk_prefix and is_long_enough and (b" " in text or not is_something_else)
    return not is_something_else and count <= 13 and _is_grouped_like_a_phone(data, text, end, groups)


def _is_bare_phone(data: bytes, start: int, text: bytes) -> bool:
    """For digits with no separator and no telling word near them."""
    if not BARE.fullmatch(text) or data[start - 1] in b"/-#":
        return False
    if text.startswith(b"0"):
        return True
    is_round = text.endswith(b"0000") or 1 in (int(text).bit_count(), (int(text) + 1).bit_count())
    return not is_round and not _JSON_NUMBER.search(data, start - 16, start)


def _is_grouped_like_a_phone(data: bytes, text: bytes, end: int, groups: list[bytes]) -> bool:
    """For a number with no prefix and no telling word near it."""
    sizes = list(map(len, groups))
    if _OTHER_NUMBERS.fullmatch(text) or min(sizes[1:]) < 2 or b"(" in text or b")" in text or b" - " in text:
        return False
    if _THOUSANDS.fullmatch(text):
        is_amount = b"." in text or groups[-1] == b"000" or _CENTS.match(data, end)
        return sizes in ([3, 3, 3], [2, 3, 3]) and not is_amount
    if b"." in text:
        return sum(sizes) >= 9 and min(sizes) >= 2 and max(sizes) <= 4
    if max(sizes) == 2:  # in pairs, as in Denmark, unless it is a list
        return len(groups) in (4, 5) and groups not in (sorted(groups), sorted(groups, reverse=True))
    return sizes == [3, 4] or (sum(sizes) >= 8 and max(sizes) <= 9 and sizes != [4, 4, 4])


def find(data: bytes, start: int, end: int, cue: str | None) -> Iterator[Match]:
    if _is_phone(data, start, end, cue):
        spans = [(start, end)]
    elif end - start >= 12:  # perhaps several, or one beside another number
        spans = [found.span() for found in _AMONG_OTHERS.finditer(data, start, end)]
    else:
        return
    for first, last in spans:
        extension = _EXTENSION.match(data, last)
        yield first, extension.end() if extension else last, PHONE
