"""Secrets that are told in a sentence or given to a command."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spanloom_ingestion.redaction.detectors import values
from spanloom_ingestion.redaction.detectors.values import PASSWORD, PLAIN_WORD, holds, opens_string, quoted, word_at
from spanloom_ingestion.redaction.entities import SECRET, Match
from spanloom_ingestion.redaction.scanner import any_of, at_each
from spanloom_ingestion.redaction.view import View

_CREDENTIAL = any_of(
    r"""token secret (?:api|access|secret|private|license)[_~-]?key pin(?:~code|~number)? otp cv[vc]
    (?:security|verification)~code"""
)
_WHOSE = rb"(?: (?:for|of|to|on)(?: [\w.@-]+){1,3})?"
_IS = rb"%s (?:is|was|ist|es|est)(?: now)?:? " % _WHOSE
_BECOMES = rb"%s (?:(?:is |was |has been )?(?:changed|set|reset) to|to|->?):? " % _WHOSE
_OPTION = any_of(r"--(?:[a-z]+-)?(?:password|passwd|token|api-key|secret)~ sshpass~-p~ ~(?:-u|--user)~[\w.@-]+:")
_SHORT_OPTION = rb'mysql(?:dump|admin)? -[uh][^\n"\x00;|&]* -p|docker login(?: [^\n"\x00;|&]*)? -p '
_TECHNICAL_WORD = re.compile(
    rb"\d+(?:-\d+|-?[a-z]+|\.\d+|%|,\d+)|(?i:base64|sha-?\d+|utf-?8|oauth2?|bcrypt|argon2\w*)(?:-\w+)?"
)


def _told(view: View, place: int) -> Iterator[Match]:
    """After "my password is": any word that does not simply carry the sentence on."""
    if opens_string(view.literal, place):
        yield from quoted(view, place, SECRET)
        return
    value = word_at(view.literal, place)
    word = value.rstrip(b"!?")
    is_everyday = PLAIN_WORD.fullmatch(word) and values.EVERYDAY_WORD.fullmatch(word)
    if len(value) > 2 and holds(SECRET, value) and not is_everyday:
        yield place, place + len(value), SECRET


def _mentioned(view: View, place: int) -> Iterator[Match]:
    """After "with password" or "the token is": only a word that no sentence would hold, or one in quotes."""
    data = view.literal
    start = data.rfind(b" ", 0, place) + 1  # every trigger holds a space
    if data[start] in b"\"'`":
        if opens_string(data, start) and values.string_end(view, start) == start + 1 + len(word_at(data, start + 1)):
            yield from quoted(view, start, SECRET)
        return
    value = word_at(data, start)
    is_word = PLAIN_WORD.fullmatch(value) or _TECHNICAL_WORD.fullmatch(value) or values.is_expression(value)
    if len(value) > 2 and holds(SECRET, value) and not is_word:
        yield start, start + len(value), SECRET


def _argument(view: View, place: int) -> Iterator[Match]:
    if opens_string(view.literal, place):
        yield from quoted(view, place, SECRET)
    elif (value := word_at(view.literal, place)) and value[0] not in b"-$" and holds(SECRET, value):
        yield place, place + len(value), SECRET


DETECTORS = [
    at_each(rb"(?i)(?:%s|\Wpw)%s|%s ?: " % (PASSWORD, _IS, any_of("contraseña mot~de~passe пароль")), _told),
    at_each(rb"""(?i)%s(?:%s| )(?:["'`]|[^\s"\x00\d]*[\d@#$%%^*])""" % (PASSWORD, _BECOMES), _mentioned),
    at_each(rb"""(?i)\W%s(?:%s|%s| )["'`]?[^\s"\x00\d]*\d[^\s"\x00]{2}""" % (_CREDENTIAL, _IS, _BECOMES), _mentioned),
    at_each(rb"(?i)identified by '", _mentioned),
    at_each(b"%s|%s" % (_OPTION, _SHORT_OPTION), _argument),
]
