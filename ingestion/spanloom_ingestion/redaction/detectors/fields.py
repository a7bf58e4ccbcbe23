"""Values that their name gives away: in JSON, reprs, headers, assignments, commands, XML and sentences."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spanloom_ingestion.redaction.entities import ADDRESS, PERSON, SECRET, UPI, Match
from spanloom_ingestion.redaction.keys import KEY_ENDING, MAX_KEY_LENGTH, entity_of_key
from spanloom_ingestion.redaction.scanner import any_of, at_each
from spanloom_ingestion.redaction.view import View

_KEY_REVERSED = re.compile(rb"""[:=] *\**\]?(["']?)\**([\w.-]+(?: [A-Za-z]+){0,2})""")
_BEFORE_VALUE = re.compile(rb"""(?:>|\*\*)?\s{0,32}+(?:(?:SecretStr\(|[bfru])(?=["']))?""")
_ITEM_GAP = re.compile(rb"[\[,]\s{0,32}+")
_NUMBER = re.compile(rb"-?\d++(?:\.\d++)?(?=\s*+[,\]}])")
_WORD = re.compile(rb"""(?:[^\s"\x00&;,\]<]|\](?!\()|<(?!/|br\b)|[&;,](?![\w.-]+=|[\s"'\x00]))++""")
_REST_OF_LINE = re.compile(rb"""[^\s"'\x00=]++=[^\n"'\x00]*+""")
_SCHEME = re.compile(rb"(?i)(?:bearer|basic|token|digest|api-?key|bot|negotiate|ntlm) +")
_NAME = re.compile(rb"(?:[A-Z\xc3-\xe9](?:[A-Za-z\x80-\xff-]|'(?=\w))++(?![\w(\[:]|\.\w) ?){1,4}")
_CLOSING_TAG = re.compile(rb"([^<\"\x00\n]{1,256}+)</")

_PASSWORD = any_of("pass[_~-]?(?:word|wd|phrase|code) pwd passwort kennwort contraseña senha mot~de~passe")
_IS_PASSWORD = re.compile(rb"(?i)%s|pass$" % _PASSWORD)
_NO_VALUE = re.compile(
    rb"(?i)[\s*.]*+|[\x01-/:-@\[-`{-~]*+\x00[\x00-/:-@\[-`{-~]*+|x{3,}|\$\{[^}]*\}|\{\{?[\w .]+\}\}?|<[\w -]+>|%s|\[?redacted\]?|(?:bearer|basic) (?:\x00*|\$?\{\w+\})"
    rb"|true|false|none|null|nil|undefined|yes|no|n/a|str|string|int|bool|bytes|required|optional"
)
_CODE = re.compile(
    rb"(?:[a-z_]++|[A-Z][a-z]++[A-Za-z]*+)(?:\.[A-Za-z_]\w*+)*+(?<=...)[(\[][\w.,:'=(){\[\]*-]*+$|[a-z_]++(?:\.[A-Za-z_]++)++$|[A-Za-z]++(?:_[A-Za-z]++)++$|\$(?:[A-Z_]++$|[{(]\w)|[{\[(]++[a-z_.]*+$|[=>]"
    rb"|(?:await|new|self|this|lambda|Optional|SecretStr|Any)$"
)
_EVERYDAY_WORD = re.compile(
    rb"(?i)(?:\w+(?:ed|ing|ly|able|ible)|%s)$"
    % any_of(
        """a an the not no now too very so still also just only always never at in on of for to from with that this it
        is be my your their his her its what where when how if and or but you we i please must should can will use wrong
        correct incorrect invalid valid weak strong secure insecure safe long short empty blank same different case
        reset set sent lost stolen forgotten hidden shown known unknown good bad ok okay fine easy hard simple due about
        out up there here one like something enter click go see below above important necessary ready new old"""
    )
)
_PLAIN_WORD = re.compile(rb"[A-Za-z\x80-\xff][a-z\x80-\xff]*(?:[-'/][A-Za-z]+)*|[A-Z]+")
_PLAIN_WORDS = re.compile(rb"%s|(?:[A-Z]{1,2}[a-z]{2,}+2?)++T?" % _PLAIN_WORD.pattern)  # or a type's name
_DIGIT = re.compile(rb"\d")
_MAX_WORD = 8192


def _holds(entity: str, value: bytes) -> bool:
    if _NO_VALUE.fullmatch(value):
        return False
    if entity == UPI:
        return b"@" in value
    return entity in (SECRET, PERSON, ADDRESS) or len(_DIGIT.findall(value)) >= 4


def _closing_quote(view: View, opening: int) -> int:
    """Its place, or -1."""
    data, limit = view.literal, view.end_of_text(opening)
    quote = data[opening : opening + 1]
    if quote != b'"':
        limit = min(limit, opening + 512)
        for stop in (b"\n", b'"') if view.in_json(opening) else (b"\n",):
            if (found := data.find(stop, opening, limit)) >= 0:
                limit = found
    depth, place = view.quote_depth(opening), opening
    while (place := data.find(quote, place + 1, limit)) >= 0:
        view.seconds_left()
        if view.quote_depth(place) <= depth:
            break
    return place


def _quoted(view: View, opening: int, entity: str) -> Iterator[Match]:
    data, closing = view.literal, _closing_quote(view, opening)
    if closing < 0:  # cut short
        word = _WORD.match(data, opening + 1)
        closing = word.end() if word else opening + 1
    if _holds(entity, data[opening + 1 : closing]):
        yield opening + 1, closing, entity


def _json_value(view: View, place: int, entity: str) -> Iterator[Match]:
    """A string, a number or a list of them. An object is left to its own keys."""
    data = view.literal
    is_list = data[place] == ord("[")
    while True:
        if is_list:
            if not (gap := _ITEM_GAP.match(data, place)):
                return
            place = gap.end()
        if data[place] in b"\"'":
            yield from _quoted(view, place, entity)
            place = _closing_quote(view, place) + 1 if is_list else 0
        elif number := _NUMBER.match(data, place):
            if len(number[0]) >= 3 and _holds(entity, number[0]):
                yield *number.span(), entity
            place = number.end()
        else:
            return
        if not is_list or data[place] != ord(","):
            return


def _word_at(data: bytes, place: int) -> bytes:
    """Up to the next space, less the punctuation of the sentence or the code around it."""
    found = _WORD.match(data, place, place + _MAX_WORD)
    return found[0].rstrip(b".,:;)]}'`\\") if found else b""


def _opens_string(view: View, place: int) -> bool:
    """In `{"ask": "Password:", ...}` the quote after the colon closes one."""
    data = view.literal
    if data[place] == ord('"') and data[place + 1 : place + 32].lstrip()[:1] in b",:]}\x00":
        return False
    return data[place] in b"\"'`" and data[place + 1] not in b" ,)"


def _is_code(key: bytes, value: bytes) -> bool:
    """A variable, a call or a template, such as `api_key=settings.key` or `TOKEN=$TOKEN`."""
    if key.lower() == b"pwd" and value.startswith(b"/"):
        return True
    if key.isupper() and not value.startswith((b"$", b"{", b"os.")) and b"(" not in value:
        return False
    return key.lower().rpartition(b"_")[2] == value.lower() != b"secret" or _CODE.match(value) is not None


def _unquoted_secret(data: bytes, place: int, key: bytes, is_tight: bool) -> Iterator[Match]:
    """`is_tight` is for `key=value`. After a colon or a space, a sentence or a type may follow instead."""
    if key.lower().endswith(b"cookie") and (cookies := _REST_OF_LINE.match(data, place, place + _MAX_WORD)):
        yield place, place + len(cookies[0].rstrip(b"\\ ")), SECRET
        return
    if scheme := _SCHEME.match(data, place):
        place = scheme.end()
    value = _word_at(data, place)
    if not _holds(SECRET, value) or _is_code(key, value):
        return
    if not is_tight and not scheme and (_PLAIN_WORDS.fullmatch(value) or len(value) < 3):
        ends_line = data[place + len(value)] in b'\n\r"' and (key.isupper() or value.islower()) and b"_" in key
        if _EVERYDAY_WORD.match(value) or not (_IS_PASSWORD.search(key) or ends_line):
            return
    yield place, place + len(value), SECRET


def _unquoted_name(view: View, place: int, in_query: bool) -> Iterator[Match]:
    name = _NAME.match(view.data, place)
    value = _word_at(view.literal, place) if in_query else name[0].rstrip() if name else b""
    if _holds(PERSON, value):
        yield place, place + len(value), PERSON


def _assignment(view: View, place: int) -> Iterator[Match]:
    data = view.literal
    named, gap = _KEY_REVERSED.match(data[place - 1 : place - MAX_KEY_LENGTH : -1]), _BEFORE_VALUE.match(data, place)
    if not named or not gap or not (entity := entity_of_key((key := named[2][::-1]).decode())):
        return
    start, is_tight = gap.end(), data[place - 1] == ord("=") and not gap[0]
    if named[1] == b'"':
        # In `"say \"password\":", "next"` the quote after the colon ends a string that holds the key.
        if view.quote_depth(place - named.start(1) - 1) <= view.quote_depth(start) or data[start] != ord('"'):
            yield from _json_value(view, start, entity)
    elif named[1] and data[start] != ord('"'):
        yield from _json_value(view, start, entity)
    elif _opens_string(view, start):
        yield from _quoted(view, start, entity)
    elif b"\n" in gap[0] and not _DIGIT.search(_word_at(data, start)):
        return
    elif entity == SECRET:
        yield from _unquoted_secret(data, start, key.rpartition(b" ")[2], is_tight)
    elif entity == PERSON:
        yield from _unquoted_name(view, start, is_tight and data[place - named.end() - 1] in b"?&")


def _name_and_value(view: View, place: int) -> Iterator[Match]:
    """{"name": "Authorization", "value": "..."}"""
    data = view.literal
    pair = _PAIR.search(data, place - 2 * MAX_KEY_LENGTH, place)
    if pair and (entity := entity_of_key(pair[1].decode())) and (gap := _BEFORE_VALUE.match(data, place)):
        if view.quote_depth(place - 2) <= view.quote_depth(gap.end()):
            yield from _json_value(view, gap.end(), entity)


def _element(view: View, place: int) -> Iterator[Match]:
    data = view.literal
    place -= 1
    entity = entity_of_key(data[place - MAX_KEY_LENGTH : place].rpartition(b"<")[2].decode(errors="ignore"))
    if entity and (content := _CLOSING_TAG.match(data, place)) and _holds(entity, content[1]):
        yield *content.span(1), entity


def _told(view: View, place: int) -> Iterator[Match]:
    """After "my password is": any word that does not simply carry the sentence on."""
    data = view.literal
    if _opens_string(view, place):
        yield from _quoted(view, place, SECRET)
    elif _holds(SECRET, value := _word_at(data, place)) and len(value) > 2:
        word = value.rstrip(b"!?")
        if not _PLAIN_WORD.fullmatch(word) or not (
            _EVERYDAY_WORD.match(word) or (b"-" in word and word.count(b"-") < 2)
        ):
            yield place, place + len(value), SECRET


def _mentioned(view: View, place: int) -> Iterator[Match]:
    """After "with password" or "the token is": only what no sentence would hold."""
    data = view.literal
    if data[place - 1] in b"\"'`":
        if _opens_string(view, place - 1) and _closing_quote(view, place - 1) == place + len(_word_at(data, place)):
            yield from _quoted(view, place - 1, SECRET)
        return
    start = data.rfind(b" ", 0, place) + 1
    value = _word_at(data, start)
    if (
        len(value) >= 3
        and not _PLAIN_WORD.fullmatch(value)
        and not _CODE.match(value)
        and not _MEASURE.fullmatch(value)
        and _holds(SECRET, value)
    ):
        yield start, start + len(value), SECRET


def _command_option(view: View, place: int) -> Iterator[Match]:
    place -= view.literal[place - 1] == ord("'")
    if _opens_string(view, place):
        yield from _quoted(view, place, SECRET)
    elif (value := _word_at(view.literal, place)) and value[0] not in b"-$" and _holds(SECRET, value):
        yield place, place + len(value), SECRET


_PAIR = re.compile(rb"""([\w.-]+)["'],\s*["']value["']:$""")
_MEASURE = re.compile(
    rb"\d+(?:-\d+|-?[a-z]+|\.\d+|%|,\d+)|(?i:base64|sha-?\d+|utf-?8|oauth2?|2fa|bcrypt|argon2\w*)(?:-\w+)?"
)
_CREDENTIAL = any_of(
    r"token secret (?:api|access|secret|private|license)[_~-]?key pin(?:~code|~number)? otp cv[vc] (?:security|verification)~code"
)
_IS = rb"(?: (?:for|of|to|on)(?: [\w.@-]+){1,3})? (?:is|was|ist|es|est|(?:changed |set |reset )?to)(?: now)?:? "
DETECTORS = [
    at_each(rb"""(?i)(?:%s)(?:_?\d)?(?:["']\]?|\*\*)? {0,3}[:=]""" % KEY_ENDING, _assignment),
    at_each(rb"""(?i)(?:%s)["'],\s*["']value["']:""" % KEY_ENDING, _name_and_value),
    at_each(rb"(?i)(?:%s)>[^\s<]" % KEY_ENDING, _element),
    at_each(rb"(?i)%s(?: (?:for|of|to|on)(?: [\w.@-]+){1,3})? (?:is|was|ist|es|est)(?: now)?:? " % _PASSWORD, _told),
    at_each(
        rb"""(?i)\b(?:%s(?:%s|:? )(?:["'`]|[^\s"\x00\d]*[\d@#$%%^*])|%s(?:%s| )(?:["'`]?[^\s"\x00\d]*\d[^\s"\x00]{2}))"""
        % (_PASSWORD, _IS, _CREDENTIAL, _IS),
        _mentioned,
    ),
    at_each(
        rb"(?i)--(?:[a-z]+-)?(?:password|passwd|token|api-key|secret) |identified by '|sshpass -p ?|curl [^\n\x00]*(?:-u|--user) [\w.@-]+:",
        _command_option,
    ),
]
