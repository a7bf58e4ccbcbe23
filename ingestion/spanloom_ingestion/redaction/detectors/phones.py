"""Whether a run of digits is a phone number.

It goes by shape and by the words around, not by numbering plans: a mistyped or newly issued number is as personal.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from spanloom_ingestion.redaction.detectors import cues
from spanloom_ingestion.redaction.entities import PHONE, Match

MIN_DIGITS = 6
_MAX_DIGITS = 17  # 15 by E.164, after a prefix for calling abroad
_GROUP = re.compile(rb"\d+")
_EXTENSION = re.compile(rb"(?i),? ?(?:x|ext\.?|extension) ?\d{1,6}\b")
_NORTH_AMERICAN = re.compile(rb"(?<!\d)(?<!\d[.-])(?:1[ .-]?)?(?:\(\d{3}\)[ .-]?\d{3}[ .-]?|\d{3}([.-])\d{3}\1)\d{4}(?![.-]?\d)")
_WITH_AREA_CODE = re.compile(rb"(?:\d{1,4}[ -]?)?\( ?(?!(?:19|20)\d\d\))\d{1,5} ?\)[ .-]?\d[\d .-]+")
_DECIMAL = re.compile(rb"(?:\+ ?)?(?:[1-9]\d*|0)\.\d+(?:[ /-]+\d+(?:\.\d+)?)*|(?:\d+[ /-]+)+\d+\.\d+(?: [\d. ]+)?")
_DIALLED_WITH_DOT = re.compile(rb"\+\d{1,3}\.\d{9,12}")  # as domain registries write it
_THOUSANDS = re.compile(rb"[1-9]\d{0,2}(?:([ .])\d{3})(?:\1\d{3})*")
_MONEY_BEFORE = re.compile(rb"(?:[$#]|\xe2\x82[\xac\xb9]|\xc2[\xa3\xa5]) ?$")
_CENTS = re.compile(rb",\d\d?\b|%")
_OTHER_NUMBERS = re.compile(
    rb"(?:1[5-9]|20)\d\d(?:(?: ?[/-] ?| )(?:1[5-9]|20)\d\d)+"  # years
    rb"|(?:19|20)\d\d(?:[01]\d[0-3]\d)?[/-]\d+|(?:19|20)\d\d \d\d \d\d"  # numbered within a year or a day
    rb"|\d*0 ?- ?\d*00|[1-9]\d*(?: \d*00)+"  # round figures
    rb"|\d{5}-\d{3,4}|97[89]-\d[\d-]+|\d-\d+-\d+-\d"  # postcodes and ISBNs
    rb"|\d{1,3}(?:\.\d{1,3}){3}(?:/\d+)?"
)
_BARE = re.compile(rb"0[1-9]\d{7,10}|00[1-9]\d{9,12}|1?[2-9]\d{9}|91[6-9]\d{9}")
_JSON_NUMBER = re.compile(rb'(?:":|[\[,]) ?$')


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
    if _DECIMAL.fullmatch(text) and not text.startswith(b"0" + groups[0][1:2] if len(groups[0]) > 1 else b"\x00"):
        return bool(_DIALLED_WITH_DOT.fullmatch(text)) or (cue == PHONE and len(groups[0]) > 2 and len(groups[-1]) > 3)
    if text.startswith((b"+", b"(+")):
        return 8 <= count <= 2 * _MAX_DIGITS and groups[0][0] != ord("0") and len(groups[0]) <= 15 or cue == PHONE
    if _MONEY_BEFORE.search(data, start - 4, start) and cue != PHONE:
        return False
    following = cues.cue_after(data, end)
    if cue == PHONE or following == PHONE:
        return count >= 7 and len(groups[0]) <= _MAX_DIGITS and following != cues.QUANTITY
    if not 7 <= count <= _MAX_DIGITS:
        return False
    if _WITH_AREA_CODE.fullmatch(text):
        return True
    if cue in cues.NOT_PERSONAL or cue == cues.ACCOUNT or following == cues.QUANTITY:
        return False
    if len(groups) == 1:
        is_power_of_two = int(text).bit_count() == 1 or (int(text) + 1).bit_count() == 1
        is_number = not text.startswith(b"0") and (_JSON_NUMBER.search(data, start - 3, start) or text.endswith(b"0000"))
        return bool(_BARE.fullmatch(text)) and not is_power_of_two and not is_number
    if text.startswith(b"0"):
        return count >= 8 and (len(groups[0]) > 1 or len(groups[1]) > 1 < len(groups[-1])) and (count <= 13 or text[1] == ord("0"))
    return count <= 13 and _is_grouped_like_a_phone(data, text, end, groups)


def _is_grouped_like_a_phone(data: bytes, text: bytes, end: int, groups: list[bytes]) -> bool:
    """For a number with no prefix and no telling word near it."""
    sizes = list(map(len, groups))
    if _OTHER_NUMBERS.fullmatch(text) or min(sizes[1:]) < 2 or b"(" in text or b")" in text or b" - " in text:
        return False
    if _THOUSANDS.fullmatch(text):
        return sizes in ([3, 3, 3], [2, 3, 3]) and b" " in text and groups[-1] != b"000" and not _CENTS.match(data, end)
    if b"." in text:
        return sum(sizes) >= 9 and min(sizes) >= 2 and max(sizes) <= 4
    if max(sizes) == 2:  # in pairs, as in Denmark, unless it is a list
        return len(groups) in (4, 5) and groups != sorted(groups) and groups != sorted(groups, reverse=True)
    return sum(sizes) >= 8 and max(sizes) <= 9 or sizes == [3, 4]


def find(data: bytes, start: int, end: int, cue: str | None) -> Iterator[Match]:
    if _is_phone(data, start, end, cue):
        spans = [(start, end)]
    elif end - start >= 12:
        spans = [found.span() for found in _NORTH_AMERICAN.finditer(data, start, end)]
    else:
        return
    for first, last in spans:
        extension = _EXTENSION.match(data, last)
        yield first, extension.end() if extension else last, PHONE
