"""Street addresses. A street line is found first, then grown over the flat, the town and the postcode."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from spanloom_ingestion.redaction.detectors.streets import expand
from spanloom_ingestion.redaction.entities import ADDRESS, Match
from spanloom_ingestion.redaction.scanner import Detector, any_of, at_each
from spanloom_ingestion.redaction.view import View

_WINDOW = 100
_WORD_START = rb"(?<![\w\x80-\xff])"


def _compile(*pieces: bytes) -> re.Pattern[bytes]:
    return re.compile(expand(b"".join(pieces)))


def _up_to_postcode(town: bytes) -> re.Pattern[bytes]:
    return _compile(
        rb"\.?(?:{GAP}(?:{UNIT}|%s(?: \({WORD}\))?)){0,4}?" % town,
        rb"(?:{GAP}|-(?=\d{6})){POSTCODE}",
        rb"(?:,? {TOWN}(?: \([A-Z]{2}\))?)?(?:, {TOWN})?",
    )


_BEFORE = _compile(
    _WORD_START,
    rb"(?<!\d[-./:])(?:{UNIT}{GAP}|(?i:{HOUSE_WORD}|{UNIT_WORD}) ?(?:{NUMBER}{GAP})?)?(?:{NUMBER},? ){0,2}\Z",
)
_UNITS = _compile(rb"(?:\.?{GAP}{UNIT}){1,3}")
_TOWN_AND_POSTCODE = _up_to_postcode(rb"{TOWN}")
_LOWER_CASE_TOWN_AND_POSTCODE = _up_to_postcode(rb"{WORD}(?: {WORD})?")
_TOWNS = _compile(rb"\.?(?:, {TOWN}){1,3}")
_TOWNS_AFTER_UNIT = _compile(rb"(?:{GAP}{TOWN}){1,3}")

_PLACE_CUE = re.compile(rb"(?i)(?:\bat|\bto|\bon|address(?: is|es)?|adresse)\W{1,4}\Z")
_COUNTER = re.compile(rb"(?i)\b(?:top|step|chapter|table|figure|part|section|page|item) \Z")
_NOT_A_NAME = re.compile(
    rb"(?i)\b%s\b"
    % any_of(
        """the a an and or of in on at to for from by with is are was per this that your my our their more other best
        miles? km minutes? hours? days? years? months? weeks? times? blocks? meters? feet lanes? way people
        google hard flash usb disk supreme district test"""
    )
)
_YEAR = re.compile(rb"\b(?:19|20)\d\d\b")


class _Line(NamedTuple):
    """A possible street line, and the evidence for it."""

    found: re.Match[bytes]
    has_unit_or_postcode: bool

    def is_borne_out(self) -> bool:
        return self.has_unit_or_postcode

    def is_named(self) -> bool:
        """Not "2 miles down the road"."""
        return not _NOT_A_NAME.search(self.found["name"] or b"")

    def is_placed(self) -> bool:
        """Not "the 2024 Developer Summit"."""
        return self.has_unit_or_postcode or (self._follows(_PLACE_CUE) and not _YEAR.search(self.found[0]))

    def is_named_and_placed(self) -> bool:
        return self.is_named() and self.is_placed()

    def is_no_title(self) -> bool:
        """Not "Chapter 5 The Way"."""
        return self.has_unit_or_postcode or (self.is_named() and not self._follows(_COUNTER))

    def _follows(self, words: re.Pattern[bytes]) -> bool:
        return words.search(self.found.string, self.found.start() - 16, self.found.start()) is not None


def _tail(data: bytes, end: int, is_lower_case: bool) -> tuple[int, bool]:
    """Where the address ends, and whether it has a flat or a postcode."""
    if units := _UNITS.match(data, end):
        end = units.end()
    postal = _LOWER_CASE_TOWN_AND_POSTCODE if is_lower_case else _TOWN_AND_POSTCODE
    if found := postal.match(data, end, end + 2 * _WINDOW):
        return found.end(), True
    towns = (_TOWNS_AFTER_UNIT if units else _TOWNS).match(data, end)
    return towns.end() if towns else end, units is not None


def _line(
    *,
    trigger: bytes,
    line: bytes,
    cue: bytes = b"",
    check: Callable[[_Line], bool] | None = None,
    is_fallback: bool = False,
) -> Detector:
    """The trigger must end inside the line or just after it. The cue comes before both, and stays."""
    pattern = _compile(_WORD_START, cue, b"(?P<line>%s)" % line)

    def confirm(view: View, place: int) -> Iterator[Match]:
        data = view.data
        for found in pattern.finditer(data, place - _WINDOW, place + _WINDOW):
            start = found.start("line")
            if start >= place:
                break
            if place <= found.end() + 2:
                end, has_unit_or_postcode = _tail(data, found.end(), found["line"].islower())
                if check is None or check(_Line(found, has_unit_or_postcode)):
                    before = _BEFORE.search(data, start - 40, start)
                    yield before.start() if before else start, end, ADDRESS
            if place <= found.end() + 1:
                break

    return at_each(expand(b"%s(?:%s)" % (cue, trigger)), confirm)._replace(is_fallback=is_fallback)


_EAST_ASIAN_TRIGGER = any_of(
    r"(?:路|街|道|巷|弄|段)~?\d+(?:号|號) 丁目 番地 (?:区|町|市)\d+-\d (?:시|구|군)~\S+(?:로|길|거리)~?\d"
)
_EAST_ASIAN = re.compile(
    r"(?:[一-鿿ぁ-ヶ]{1,6}?[省市区區县縣都道府県郡町村镇]){0,4}[一-鿿ァ-ヶ\d]{0,8}?"
    r"(?:[路街道巷弄段] ?\d+[号號](?:\d+[栋楼樓室号]|\d+单元)*"  # Chinese
    r"|[\d一二三四五六七八九]+(?:丁目|番地)[\d番地号-]*|(?<=[区町市])\d+(?:-\d+)+)"  # Japanese
    r"|(?:[가-힣]+[시도구군] ){1,3}[가-힣\d]+(?:[로길]|거리) ?\d+(?:-\d+)?"  # Korean
)


def _east_asian(view: View, place: int) -> Iterator[Match]:
    """These scripts need patterns over characters."""
    first = place - _WINDOW
    text = view.data[first : place + _WINDOW // 2].decode(errors="surrogateescape")
    for found in _EAST_ASIAN.finditer(text):
        start, end = (first + len(text[:index].encode(errors="surrogateescape")) for index in found.span())
        if start < place <= end:
            yield start, end, ADDRESS


_NUMBER_AND_WORDS = rb"\d[A-Za-z]?,?[ \n](?:[\w\x80-\xff.'-]+ ){1,4}"
_NUMBER_AND_NAMES = rb"\d[A-Za-z]?,?[ \n](?:(?:{CAPITAL}|\d)[\w\x80-\xff.'-]* ){1,4}"
_NUMBER_FIRST = rb"{NUMBER},?[ \n](?P<name>(?:(?:{NAME}|{ORDINAL}|{PARTICLE})\.? ){1,4})(?i:%s){WORD_END}{COMPASS}?"
_TYPE_FIRST = rb"(?:(?i:{LEADING_TYPE})|{CAPITALISED_TYPE}) "

DETECTORS = [
    # 12 High Street, 100 Broadway
    _line(
        trigger=_NUMBER_AND_NAMES + rb"(?i:{SURE_TYPE})\W|\d Broadway",
        line=_NUMBER_FIRST % b"{SURE_TYPE}" + rb"|{NUMBER} Broadway(?! [a-z]+s\b)",
    ),
    # 4 Privet Drive
    _line(
        trigger=_NUMBER_AND_NAMES + rb"(?i:{LIKELY_TYPE})\W",
        line=_NUMBER_FIRST % b"{LIKELY_TYPE}",
        check=_Line.is_no_title,
    ),
    # at 737 Miller Rapids
    _line(
        trigger=_NUMBER_AND_NAMES + rb"(?i:{POSSIBLE_TYPE})s?\W",
        line=_NUMBER_FIRST % b"{POSSIBLE_TYPE}s?",
        check=_Line.is_placed,
        is_fallback=True,
    ),
    # 42 maple street
    _line(
        trigger=_NUMBER_AND_WORDS + rb"(?i:{SURE_TYPE})\W",
        line=rb"{NUMBER},? (?P<name>(?:(?:{WORD}|{ORDINAL})\.? ){1,3})(?i:{SURE_TYPE})(?<!str){WORD_END}",
        check=_Line.is_named,
        is_fallback=True,
    ),
    # at 4 privet drive
    _line(
        trigger=_NUMBER_AND_WORDS + rb"{LIKELY_TYPE}\W",
        line=rb"{NUMBER} (?P<name>(?:{WORD} ){1,2}){LIKELY_TYPE}{WORD_END}",
        check=_Line.is_named_and_placed,
    ),
    # Calle de Alcalá, 45 and 12 rue de la Paix
    _line(
        trigger=rb"\W%s{LETTER}" % _TYPE_FIRST,
        line=_TYPE_FIRST
        + rb"(?:(?:{PARTICLE} ){0,2}{NAMES}\.?,?|(?<!\. )(?P<name>{WORD}(?: {WORD}){0,2}))"
        + rb" (?:(?:{NUMBER_SIGN} ?)?{NUMBER}|S/N)"
        + rb"|{NUMBER}(?: bis| ter)?,? (?i:{LEADING_TYPE}) (?:{PARTICLE} ){0,2}(?:{NAMES}|(?!of\b){WORD})",
        check=_Line.is_named,
    ),
    # Hauptstraße 5
    _line(
        trigger=rb"[A-Za-z\x80-\xff -](?i:{ENDING}) \d",
        line=rb"(?!\w{0,3}str\b)(?:{NAME}[ -]){0,2}[A-Za-z\x80-\xe1.-]{0,30}?(?i:{ENDING}) {NUMBER}",
    ),
    # Any street with a number on either side, as when a building's number comes first
    _line(
        trigger=rb"\d{3} (?:{CAPITAL}[A-Za-z\x80-\xff'-]+ ){1,3}\d+,?\s{1,3}{CAPITAL}",
        line=rb"(?=\d{3}){NUMBER} {NAMES} {NUMBER}",
        check=_Line.is_placed,
    ),
    # Any street with a flat after it
    _line(
        trigger=rb"[\w\x80-\xff.],?\s[\s>]{0,6}(?i:apt\.?|suite|apartment) #?\d|\W(?i:apt\.?|suite) \d",
        line=rb"(?:{NUMBER} (?:{WORD} ){0,3}{WORD}(?: {NUMBER})?|{NAMES} {NUMBER})\.?{GAP}"
        rb"(?=(?i:apt|suite|apartment))(?<!est ){UNIT}|(?i:apt\.?) \d{1,5}[A-Za-z]?|(?<!est )Suite \d{3,4}\b",
    ),
    # Flat 302, Sai Residency, Noida 201301
    _line(
        trigger=rb"\W(?i:{HOUSE_WORD}) ?\d[\w/-]*,",
        line=rb"(?i:{HOUSE_WORD}) ?{NUMBER}(?=, {CAPITAL})",
        check=_Line.is_borne_out,
    ),
    # Unter den Linden 77, 10117 Berlin
    _line(
        trigger=rb"[a-z\x80-\xff.] \d[\w/-]*(?:, |,?\n){NUMERIC_POSTCODE},?[ \n]{CAPITAL}",
        line=rb"{NAMES}{NO_MONTH},? {NUMBER}(?:, |,?\n)(?!(?:19|20)\d\d\s(?![A-Z]{2}\s)){POSTCODE},?[ \n]{TOWN}",
    ),
    # 9 Fannin, Houston, TX 77030
    _line(
        trigger=rb"[A-Za-z],? [A-Z]{2},? (?:\d{5}\W|{CANADIAN_POSTCODE})|\s{BRITISH_POSTCODE}\W",
        line=rb"{NUMBER},?[ \n]{WORD}(?:\.? {WORD}){0,3}(?:{GAP}{UNIT})?(?: ?,|\n) ?(?:{TOWN}{GAP}){1,2}?"
        rb"(?:[A-Z]{2},? (?:\d{5}(?:-\d{4})?|{CANADIAN_POSTCODE})|{BRITISH_POSTCODE})\b",
    ),
    # Any street that is introduced as an address
    _line(
        cue=rb"(?i:%s)\s{0,3}"
        % any_of(
            r"""address(?:~is:?|~to|:|":~?") (?:lives?|living|resides?|located|situated)~(?:at|on)
            (?:ship|deliver|mail)\w*~(?:it~)?to"""
        ),
        trigger=rb"\d[\w/-]*,? (?:{CAPITAL}|\d)|{CAPITAL}[A-Za-z\x80-\xff.' -]+,? \d",
        line=rb"(?:{NUMBER},? ){1,2}{NAMES}(?<![AP]M)(?: {NUMBER})?|{NAMES},? {NUMBER}",
    ),
    # Post office boxes, and the US forces' addresses
    _line(
        trigger=rb"(?i:(?:p\.? ?o\.? ?box|post ?box|postfach|postbus|psc|unit \d+,? box) \d|[afd]po,? a[aep] \d)",
        line=rb"(?i:(?:p\.? ?o\.? ?box|post ?box|postfach|postbus|(?:psc|unit) \d+,? box) \d{1,6}"
        rb"(?:,?\s[afd]po a[aep] \d{5})?|(?:us(?:s|ns|nv|cgc) {WORD},?\s)?[afd]po,? a[aep] \d{5})",
    ),
    at_each(_EAST_ASIAN_TRIGGER, _east_asian),
]
