"""Values that their field's name gives away: in JSON, reprs, headers, assignments and XML."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spanloom_ingestion.redaction.detectors import values
from spanloom_ingestion.redaction.detectors.values import holds, json_value, word_at
from spanloom_ingestion.redaction.entities import PERSON, SECRET, Match
from spanloom_ingestion.redaction.keys import KEY_ENDING, MAX_KEY_LENGTH, entity_of_key
from spanloom_ingestion.redaction.scanner import at_each
from spanloom_ingestion.redaction.view import View

_KEY_REVERSED = re.compile(rb"""[:=] *\**\]?(?P<quote>["']?)[*`]*(?P<key>[\w.-]+(?: [A-Za-z]+){0,2})""")
_BEFORE_VALUE = re.compile(rb"""(?:>|\*\*)?\s{0,32}+(?:(?:SecretStr\(|[bfru])(?=["']))?""")
_COOKIES = re.compile(rb"""[^\s"'\x00=]++=[^\n"'\x00]*+""")
_SCHEME = re.compile(rb"(?i)(?:bearer|basic|token|digest|api-?key|bot|negotiate|ntlm) +")
_IS_PASSWORD = re.compile(rb"(?i)%s|pass$" % values.PASSWORD)
_VARIABLE = re.compile(rb"[A-Za-z_]++(?:\.[A-Za-z_]++)*+")
_TYPE_NAME = re.compile(rb"(?:[A-Z]{1,2}[a-z]{2,}+2?)++T?")
_NAME = re.compile(rb"(?:[A-Z\xc3-\xe9](?:[A-Za-z\x80-\xff-]|'(?=\w))++(?![\w(\[:]|\.\w) ?){1,4}")
_NAME_OF_PAIR = re.compile(rb"""([\w.-]+)["'],\s*["']value["']:\Z""")
_ELEMENT_CONTENT = re.compile(rb'([^<"\x00\n]{1,256}+)</')


def _is_code(data: bytes, key: bytes, start: int, value: bytes) -> bool:
    """As in `connect(password=password)` or `token = read_token()`."""
    if values.is_expression(value) or (key.lower() == b"pwd" and value.startswith(b"/")):
        return True
    if key.isupper() or not _VARIABLE.fullmatch(value):
        return False
    in_statement = data[start - 3 : start] == b" = " or data[start + len(value)] in b",)"
    return value == key != b"secret" or (in_statement and (b"_" in value or b"." in value or key.endswith(value)))


def _carries_on_a_sentence(data: bytes, key: bytes, start: int, value: bytes) -> bool:
    """As in "The secret: practice", or an annotation such as `token: AccessToken`."""
    if not (len(value) < 3 or values.PLAIN_WORD.fullmatch(value) or _TYPE_NAME.fullmatch(value)):
        return False
    is_setting = data[start + len(value)] in b'\n\r"' and b"_" in key and (key.isupper() or value.islower())
    return bool(values.EVERYDAY_WORD.fullmatch(value)) or not (is_setting or _IS_PASSWORD.search(key))


def _unquoted_secret(data: bytes, key: bytes, start: int) -> Iterator[Match]:
    if key.lower().endswith(b"cookie") and (cookies := _COOKIES.match(data, start, start + values.MAX_WORD)):
        yield start, start + len(cookies[0].rstrip(b"\\ ")), SECRET
        return
    is_certain = data[start - 1] == ord("=")
    if scheme := _SCHEME.match(data, start):
        start, is_certain = scheme.end(), True
    value = word_at(data, start)
    if not holds(SECRET, value) or _is_code(data, key, start, value):
        return
    if is_certain or not _carries_on_a_sentence(data, key, start, value):
        yield start, start + len(value), SECRET


def _unquoted_name(view: View, start: int, in_query: bool) -> Iterator[Match]:
    name = _NAME.match(view.data, start)
    value = word_at(view.literal, start) if in_query else name[0].rstrip() if name else b""
    if holds(PERSON, value):
        yield start, start + len(value), PERSON


def _value_of_key(view: View, key_quote: int, start: int, entity: str) -> Iterator[Match]:
    """In `"say \\"password\\":", "next"` the quote after the colon opens nothing: it ends the string with the key."""
    if view.literal[start] != ord('"') or view.quote_depth(key_quote) <= view.quote_depth(start):
        yield from json_value(view, start, entity)


def _assignment(view: View, place: int) -> Iterator[Match]:
    data = view.literal
    named, gap = _KEY_REVERSED.match(data[place - 1 : place - MAX_KEY_LENGTH : -1]), _BEFORE_VALUE.match(data, place)
    if not named or not gap:
        return
    key, start = named["key"][::-1], gap.end()
    entity = entity_of_key(key.decode())
    if not entity:
        return
    if named["quote"] == b'"' or (named["quote"] and data[start] != ord('"')):
        yield from _value_of_key(view, place - 1 - named.start("quote"), start, entity)
    elif values.opens_string(data, start):
        yield from values.quoted(view, start, entity)
    elif b"\n" in gap[0] and not values.DIGIT.search(word_at(data, start)):
        return
    elif entity == SECRET:
        yield from _unquoted_secret(data, key.rpartition(b" ")[2], start)
    elif entity == PERSON:
        yield from _unquoted_name(view, start, in_query=data[place - named.end() - 1] in b"?&")


def _name_and_value(view: View, place: int) -> Iterator[Match]:
    """{"name": "Authorization", "value": "..."}"""
    data = view.literal
    name, gap = _NAME_OF_PAIR.search(data, place - 2 * MAX_KEY_LENGTH, place), _BEFORE_VALUE.match(data, place)
    if name and gap and (entity := entity_of_key(name[1].decode())):
        yield from _value_of_key(view, place - 2, gap.end(), entity)


def _header_pair(view: View, place: int) -> Iterator[Match]:
    """("x-api-key", "...")"""
    if values.opens_string(view.literal, place - 1):
        yield from values.quoted(view, place - 1, SECRET)


def _element(view: View, place: int) -> Iterator[Match]:
    data, start = view.literal, place - 1
    entity = entity_of_key(data[start - MAX_KEY_LENGTH : start].rpartition(b"<")[2].decode(errors="ignore"))
    if entity and (content := _ELEMENT_CONTENT.match(data, start)) and holds(entity, content[1]):
        yield *content.span(1), entity


DETECTORS = [
    at_each(rb"""(?i)(?:%s)(?:_?\d)?(?:["']\]?|\*\*|`)? {0,3}[:=]""" % KEY_ENDING, _assignment),
    at_each(rb"""(?i)["'],\s*["']value["']:""", _name_and_value),
    at_each(rb"""(?i)[(\[]b?["'](?:authorization|(?:x-)?api-key|(?:set-)?cookie)["'], ?b?["']""", _header_pair),
    at_each(rb"(?i)(?:%s)>[^\s<]" % KEY_ENDING, _element),
]
