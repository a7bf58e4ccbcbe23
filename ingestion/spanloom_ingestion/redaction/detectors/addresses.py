"""Street addresses: a street line is found first, then grown over the flat before it and the town and postcode after."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from spanloom_ingestion.redaction.detectors import streets
from spanloom_ingestion.redaction.entities import ADDRESS, Match
from spanloom_ingestion.redaction.scanner import Detector, any_of, at_each
from spanloom_ingestion.redaction.view import View

_WINDOW = 100
_PIECES = {
    b"start": rb"(?<![\w\x80-\xff])",
    b"end": rb"(?![\w\x80-\xe1])",
    # Outside ASCII, any letter passes for a capital.
    b"name": rb"(?:[dl]')?(?:[A-Z]|[\xc3-\xd5\xe1])(?:[A-Za-z\x80-\xe1]|(?:[-']|\xe2\x80\x99)(?=[A-Za-z\xc3-\xe1])){0,30}+",
    b"word": rb"[A-Za-z\xc3-\xe1](?:[A-Za-z\x80-\xe1]|(?:[-']|\xe2\x80\x99)(?=[A-Za-z\xc3-\xe1])){0,30}+",
    b"particle": any_of(
        "d[aeiou] d[aeo]s del dell[aeo] dei degli l[aeo]s? el van von der den am an im upon sur en u nad y e of~the"
    ),
    b"number": rb"\d{1,6}+(?:(?:[A-Za-z]| [A-Hb-d])\b)?(?:[-/]\d{1,4}+[A-Za-z]?){0,2}(?![\w%]|[.:]\d)",
    b"ordinal": rb"\d{1,3}(?i:st|nd|rd|th)",
    b"unit": rb"(?:(?i:%s) ?#? ?(?:\d{1,5}[A-Za-z]?|[A-Z]-?\d{0,4})|#\d{1,5}[A-Za-z]?|\d{1,2}(?:st|nd|rd|th) [Ff]loor)\b"
    % streets.UNIT,
    b"postcode": (
        rb"(?:(?i:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)|\d{4} ?[A-Z]{2}|\d{5}-\d{3,4}|\d{4}-\d{3}"
        rb"|\d\d-\d{3}|\d{3} \d{2,3}|(?:[A-Z]{1,2}-)?\d{4,6}|(?<=\n)\d{8})(?![\w%]|[.:/-]\d| \d(?!\d\d[.-]\d{3}[.-]))"
    ),
    b"gap": rb"(?: ?,? ?\r?\n[\s>?*,]{0,8}+| ?, ?| - | / | {1,2})",
    b"unit_word": streets.UNIT,
    b"sure": streets.SURE_TYPE,
    b"likely": streets.LIKELY_TYPE,
    b"possible": streets.POSSIBLE_TYPE,
    b"leading": streets.LEADING_TYPE,
    b"capitalised": streets.CAPITALISED_LEADING_TYPE,
    b"ending": streets.ENDING,
}
_PIECES[b"names"] = rb"%(name)s(?:\.? (?:%(particle)s ){0,2}%(name)s){0,4}" % _PIECES
_PIECES[b"town"] = rb"%(name)s(?:(?: |(?<=St)\. )(?:%(particle)s ){0,2}%(name)s){0,3}(?![\w@:(]| ?[=:])" % _PIECES
_PIECES[b"compass"] = rb"(?:\.? (?:[NS][EW]?|[EW]|North|South|East|West)\b)?"


def _compile(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern % _PIECES)


_BEFORE = _compile(
    rb"%(start)s(?<![\d][-./:])(?:(?:%(unit)s%(gap)s|(?i:h\.? ?no\.?|no\.|plot|%(unit_word)s) ?(?:%(number)s%(gap)s)?))?(?:%(number)s,? ){0,2}\Z"
)
_UNITS = _compile(rb"(?:\.?%(gap)s%(unit)s){1,3}")
_TO_POSTCODE = rb"\.?(?:%%(gap)s%s(?: \(%%(word)s\))?){0,4}?(?:%%(gap)s|-(?=\d{6}))%%(postcode)s(?:,? %%(town)s(?: \([A-Z]{2}\))?)?(?:, %%(town)s)?"
_TOWN_AND_POSTCODE = _compile(_TO_POSTCODE % rb"(?:%(town)s|nan)")
_LOWER_CASE_TOWN_AND_POSTCODE = _compile(_TO_POSTCODE % rb"%(word)s(?: %(word)s)?")
_TOWNS = _compile(rb"\.?(?:, (?!I\b)%(town)s){1,3}")
_TOWNS_AFTER_UNIT = _compile(rb"(?:%(gap)s(?!I\b)%(town)s){1,3}")
_PLACE_CUE = re.compile(rb"(?i)(?:\bat|\bto|\bon|address(?: is|es)?|adresse)\W{1,4}\Z")
_NOT_A_NAME = re.compile(
    rb"(?i)\b%s\b"
    % any_of(
        """the a an and or of in on at to for from by with is are was per this that your my our their more other
        miles? km minutes? hours? days? years? months? weeks? times? blocks? meters? feet lanes? way people"""
    )
)
_YEAR = re.compile(rb"(?:19|20)\d\d\b")


def _tail(data: bytes, end: int, is_lower_case: bool) -> tuple[int, bool]:
    """Where the address ends, and whether a flat or a postcode bears it out."""
    if units := _UNITS.match(data, end):
        end = units.end()
    postal = _LOWER_CASE_TOWN_AND_POSTCODE if is_lower_case else _TOWN_AND_POSTCODE
    if found := postal.match(data, end, end + 2 * _WINDOW):
        return found.end(), True
    towns = (_TOWNS_AFTER_UNIT if units else _TOWNS).match(data, end)
    return towns.end() if towns else end, units is not None


# Given the data, the street line and whether its tail bears it out.
_Check = Callable[[bytes, re.Match[bytes], bool], bool]


def _always(data: bytes, line: re.Match[bytes], borne_out: bool) -> bool:
    return True


def _if_named(data: bytes, line: re.Match[bytes], borne_out: bool) -> bool:
    """Not "2 miles down the road"."""
    return not _NOT_A_NAME.search(line["name"] or b"")


def _if_placed(data: bytes, line: re.Match[bytes], borne_out: bool) -> bool:
    """Not "the 2024 Developer Summit"."""
    is_placed = _PLACE_CUE.search(data, line.start() - 16, line.start()) and not _YEAR.match(line[0])
    return borne_out or bool(is_placed and (line[0][0] != ord("1") or line[0][1] != ord(" ")))


def _if_named_and_placed(data: bytes, line: re.Match[bytes], borne_out: bool) -> bool:
    return _if_named(data, line, borne_out) and _if_placed(data, line, borne_out)


def _if_long_and_placed(data: bytes, line: re.Match[bytes], borne_out: bool) -> bool:
    """Not "on 3 March 2024"."""
    return line[0][:3].isdigit() and not _YEAR.search(line[0]) and _if_placed(data, line, borne_out)


def _line(trigger: bytes, pattern: bytes, check: _Check = _always) -> Detector:
    """The trigger must end inside the line or just after it."""
    street_line = _compile(rb"%(start)s(?:" + pattern + b")")

    def confirm(view: View, place: int) -> Iterator[Match]:
        data = view.data
        for line in street_line.finditer(data, place - _WINDOW, place + _WINDOW):
            start = line.start("line") if "line" in street_line.groupindex else line.start()
            if line.start() < place <= line.end() + 2:
                end, borne_out = _tail(data, line.end(), line[0].islower())
                if check(data, line, borne_out):
                    before = _BEFORE.search(data, start - 40, start)
                    yield before.start() if before else start, end, ADDRESS

    return at_each(trigger % _PIECES, confirm)


_NUMBER_THEN_WORDS = rb"\d[A-Za-z]?,?[ \n](?:[\w\x80-\xff.'-]+ ){1,4}"
_NUMBER_THEN_NAMES = rb"\d[A-Za-z]?,?[ \n](?:[A-Z\d\xc3-\xd5][\w\x80-\xff.'-]* ){1,4}"
_CUE = rb"(?i:address(?: is| to|:| is:|\": ?\")|(?:lives?|living|resides?|located|situated) (?:at|on)|(?:ship|deliver|mail)\w* (?:it )?to)"
_EAST_ASIAN_TRIGGER = rb"%s ?\d+%s|%s|%s\d+-\d|%s ?\d+\W" % (
    any_of("路 街 道 巷 弄 段"),
    any_of("号 號"),
    any_of("丁目 番地"),
    any_of("区 町 市"),
    any_of(r"(?:시|구|군)~\S+(?:로|길|거리)"),
)
_EAST_ASIAN = re.compile(
    r"(?:[一-鿿ぁ-ヶ]{1,6}?[省市区區县縣都道府県郡町村镇]){0,4}[一-鿿ァ-ヶ\d]{0,8}?"
    r"(?:[路街道巷弄段] ?\d+[号號](?:\d+[栋楼樓室号]|\d+单元)*|[\d一二三四五六七八九]+(?:丁目|番地)[\d番地号-]*|(?<=[区町市])\d+(?:-\d+)+)"
    r"|(?:[가-힣]+[시도구군] ){1,3}[가-힣\d]+(?:[로길]|거리) ?\d+(?:-\d+)?"
)


def _east_asian(view: View, place: int) -> Iterator[Match]:
    """These scripts need patterns over characters."""
    first = place - _WINDOW
    text = view.data[first : place + _WINDOW // 2].decode(errors="surrogateescape")
    for found in _EAST_ASIAN.finditer(text):
        start, end = (first + len(text[:index].encode(errors="surrogateescape")) for index in found.span())
        if start < place <= end + 1:
            yield start, end, ADDRESS


DETECTORS = [
    _line(
        _NUMBER_THEN_NAMES + rb"(?i:%(sure)s|%(likely)s)\W",
        rb"%(number)s,?[ \n](?:(?:%(name)s|%(ordinal)s|%(particle)s)\.? ){1,4}(?i:%(sure)s|%(likely)s)%(end)s%(compass)s",
    ),
    _line(
        _NUMBER_THEN_WORDS + rb"(?i:%(sure)s)\W",
        rb"%(number)s,? (?P<name>(?:(?:%(word)s|%(ordinal)s)\.? ){1,3})(?i:%(sure)s)(?<!str)%(end)s",
        _if_named,
    ),
    _line(
        _NUMBER_THEN_WORDS + rb"%(likely)s\W",
        rb"%(number)s (?P<name>(?:%(word)s ){1,2})%(likely)s%(end)s",
        _if_named_and_placed,
    ),
    _line(
        _NUMBER_THEN_NAMES + rb"(?i:%(possible)s)s?\W",
        rb"%(number)s,?[ \n](?:%(name)s ){1,3}(?i:%(possible)s)s?%(end)s%(compass)s",
        _if_placed,
    ),
    _line(
        rb"\W(?:(?i:%(leading)s)|%(capitalised)s) [A-Za-z\xc3-\xe1]",
        rb"(?:(?i:%(leading)s)|%(capitalised)s) (?:(?:%(particle)s ){0,2}%(names)s\.?,?|(?<!\. )(?<!via )(?P<name>%(word)s(?: %(word)s){0,2})) (?:(?:[Nn][or]?\.|n\xc2[\xb0\xba]|\xd0\xb4\.) ?)?(?:%(number)s|S/N)"
        rb"|%(number)s(?: bis| ter)?,? (?i:%(leading)s) (?:%(particle)s ){0,2}(?:%(names)s|(?!of\b)%(word)s)",
        _if_named,
    ),
    _line(
        rb"[A-Za-z\x80-\xff -](?i:%(ending)s) \d",
        rb"(?:%(name)s[ -]){0,2}[A-Za-z\x80-\xe1.-]{0,30}?(?i:%(ending)s) %(number)s",
        lambda data, line, borne_out: borne_out or not line[0].startswith((b"str ", b"str. ")),
    ),
    _line(
        rb"\d (?:[A-Z\xc3-\xd5][A-Za-z\x80-\xff'-]+ ){1,3}\d+,?\s{1,3}[A-Z\xc3-\xd5]|(?:at|to) \d+ \d+ [A-Z\xc3-\xd5]",
        rb"(?:%(number)s %(names)s %(number)s|%(number)s %(number)s %(names)s)(?<![AP]M)",
        _if_long_and_placed,
    ),
    # Any street, if a flat number or a postcode and town follow.
    _line(
        rb"[\w\x80-\xff.],?\s[\s>?]{0,6}(?i:apt\.?|suite|apartment) #?\d",
        rb"(?:%(number)s (?:%(word)s\.? ){0,3}%(word)s(?: %(number)s)?|%(names)s %(number)s)\.?%(gap)s(?=(?i:apt|suite|apartment))%(unit)s|(?i:apt\.?) \d{1,5}[A-Za-z]?|Suite \d{3,4}\b",
    ),
    _line(
        rb"[a-z\x80-\xff.] \d[\w/-]*(?:, |,?\n)(?:\d{4,5}|\d{3} \d\d|\d\d-\d{3}|\d{4} ?[A-Z]{2}|\d{4}-\d{3}),?[ \n][A-Z\xc3-\xd5]",
        rb"%(names)s,? %(number)s(?:, |,?\n)(?!(?:19|20)\d\d\s(?![A-Z]{2}\s))%(postcode)s,?[ \n]%(town)s",
    ),
    _line(
        rb"[A-Za-z],? [A-Z]{2},? (?:\d{5}\W|[A-Z]\d[A-Z] ?\d[A-Z]\d)|\W[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\W",
        rb"%(number)s,?[ \n]%(word)s(?:\.? %(word)s){0,3}(?:%(gap)s%(unit)s)?(?: ?,|\n) ?(?:%(town)s%(gap)s){1,2}?(?:[A-Z]{2},? \d{5}(?:-\d{4})?\b|(?:[A-Z]{2},? )?(?=[A-Z])%(postcode)s)",
    ),
    _line(
        _CUE + rb"\s{0,3}(?:\d[\w/-]*,? [A-Za-z\xc3-\xd5\d]|[A-Z\xc3-\xd5][A-Za-z\x80-\xff.' -]+,? \d)",
        _CUE + rb"\s{0,3}(?P<line>(?:%(number)s,? ){1,2}%(names)s(?<![AP]M)(?: %(number)s)?|%(names)s,? %(number)s)",
    ),
    _line(
        rb"(?i)(?:p\.? ?o\.? ?box|post ?box|postfach|postbus|psc|unit \d+,? box) \d|[afd]po,? a[aep] \d",
        rb"(?i:(?:p\.? ?o\.? ?box|post ?box|postfach|postbus|(?:psc|unit) \d+,? box) \d{1,6}(?:\s[afd]po a[aep] \d{5})?"
        rb"|(?:us(?:s|ns|nv|cgc) %(word)s,?\s)?[afd]po,? a[aep] \d{5})",
    ),
    at_each(_EAST_ASIAN_TRIGGER, _east_asian),
]
