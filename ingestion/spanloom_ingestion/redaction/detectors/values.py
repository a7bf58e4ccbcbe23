"""Reads the value that follows a name, and tells it from code, a template or the rest of a sentence."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spanloom_ingestion.redaction.entities import ADDRESS, PERSON, SECRET, UPI, Match
from spanloom_ingestion.redaction.scanner import any_of
from spanloom_ingestion.redaction.view import View

MAX_WORD = 8192
PASSWORD = any_of("pass[_~-]?(?:word|wd|phrase|code) pwd passwort kennwort contraseña senha mot~de~passe")
DIGIT = re.compile(rb"\d")
PLAIN_WORD = re.compile(rb"[A-Za-z\x80-\xff][a-z\x80-\xff]{0,14}(?:[-'/][A-Za-z]+)?|[A-Z]{1,15}")
EVERYDAY_WORD = re.compile(
    rb"(?i)\w+(?:ed|ing|ly|able|ible)|%s"
    % any_of(
        r"""a an the not no now too very so still also just only always never at in on of for to from with that this it
        is be my your their his her its what where when how if and or but you we i please must should can will use wrong
        correct incorrect invalid valid weak strong secure insecure safe long short empty blank same different case
        reset set sent lost stolen forgotten hidden shown known unknown good bad ok okay fine easy hard simple due about
        out up there here one like something enter click go see below above important necessary ready new old
        (?:case|auto|non|re)-\w+"""
    )
)

# A word ends at a space or a quote, and before the next field of a query, a Markdown link or a closing tag.
_WORD = re.compile(rb"""(?:[^\s"\x00&;,\]<]|\](?!\()|<(?!/|br\b)|[&;,](?![\w.-]+=|[\s"'\x00]))++""")
_MARK = rb"[\x01-/:-@\[-`{-~]"
_NO_VALUE = re.compile(
    rb"(?i)[\s*.-]*+|x{3,}|\[?redacted\]?|%s*+\x00(?:\x00|%s)*+" % (_MARK, _MARK)  # hidden already
    + rb"|(?:bearer |basic )?(?:\$\{[^}]*\}|\{\{?[\w .]+\}\}?|<[\w -]+>|%s|\x00+)"  # a template
    + rb"|\?|\$\d\d?|%\(\w+\)s"  # a query's parameter
    + rb"|true|false|none|null|nil|undefined|yes|no|n/a|str|string|int|bool|bytes|required|optional"
)
_EXPRESSION = re.compile(
    rb"(?:[a-z_]++|[A-Z][a-z]++[A-Za-z]*+)(?:\.[A-Za-z_]\w*+)*+(?<=...)[(\[][\w.,:'=(){\[\]*-]*+"  # a call or an index
    rb"|(?:os|self|this|process|settings|config|env|request|req|args)\.[\w.]+"
    rb"|\$[A-Z_]++|\$[{(]\w.*|[{\[(]++[a-z_.]*+|[=>].{0,2}|await|new|lambda"
)
_ITEM_GAP = re.compile(rb"[\[,]\s{0,32}+")
_NUMBER = re.compile(rb"-?\d++(?:\.\d++)?(?=\s*+[,\]}])")
_MAX_SINGLE_QUOTED = 512


def holds(entity: str, value: bytes) -> bool:
    """Whether the value could be what its name says."""
    if _NO_VALUE.fullmatch(value):
        return False
    if entity == UPI:
        return b"@" in value
    return entity in (SECRET, PERSON, ADDRESS) or len(DIGIT.findall(value)) >= 4


def is_expression(value: bytes) -> bool:
    return _EXPRESSION.fullmatch(value) is not None


def word_at(data: bytes, place: int) -> bytes:
    """Up to the next space, less the punctuation of the sentence or the code around it."""
    found = _WORD.match(data, place, place + MAX_WORD)
    return found[0].rstrip(b".,:;)]}'`\\") if found else b""


def opens_string(data: bytes, place: int) -> bool:
    """In `{"ask": "Password:", ...}` the quote after the second colon closes one instead."""
    if data[place] == ord('"') and data[place + 1 : place + 32].lstrip()[:1] in b",:]}\x00":
        return False
    return data[place] in b"\"'`" and data[place + 1] not in b" ,)"


def string_end(view: View, opening: int) -> int:
    """The place of the closing quote, or the end of the first word if the string was cut short."""
    data, limit = view.literal, view.end_of_text(opening)
    quote = data[opening : opening + 1]
    if quote != b'"':
        limit = min(limit, opening + _MAX_SINGLE_QUOTED)
        for stop in (b"\n", b'"') if view.in_json(opening) else (b"\n",):
            if (found := data.find(stop, opening, limit)) >= 0:
                limit = found
    depth, place = view.quote_depth(opening), opening
    while (place := data.find(quote, place + 1, limit)) >= 0:
        view.seconds_left()
        if view.quote_depth(place) <= depth:
            return place
    return opening + 1 + len(word_at(data, opening + 1))


def quoted(view: View, opening: int, entity: str) -> Iterator[Match]:
    end = string_end(view, opening)
    if holds(entity, view.literal[opening + 1 : end]):
        yield opening + 1, end, entity


def json_value(view: View, place: int, entity: str) -> Iterator[Match]:
    """A string, a number or a list of them, in JSON or a repr. An object is left to its own keys."""
    data = view.literal
    is_list = data[place] == ord("[")
    while True:
        if is_list and (gap := _ITEM_GAP.match(data, place)):
            place = gap.end()
        if data[place] in b"\"'":
            start, end = place + 1, string_end(view, place)
            place = end + 1
        elif number := _NUMBER.match(data, place):
            place = end = number.end()
            start = number.start() if len(number[0]) >= 3 else end  # a shorter one is a flag or a count
        else:
            return
        if holds(entity, data[start:end]):
            yield start, end, entity
        if not is_list or data[place] != ord(","):
            return
