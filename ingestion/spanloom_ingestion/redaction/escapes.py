"""Undoes what hides a value from a pattern: URL encoding, backslash escapes at any depth, and look-alike characters.

Each step works on a whole batch at once. It writes a character over the first bytes of its escape and removes the
rest, so that a place in the result leads back to a place between escapes, never inside one.
"""

from __future__ import annotations

import string
import unicodedata
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.intp]
Step = Callable[[Bytes], Offsets]  # edits the bytes in place and returns the places to remove

LOOK_AHEAD = 8  # a step may read this far past an escape, so the data must end in as much padding
_INVISIBLE = 0xFF


def _table(values: dict[str, int], size: int = 256, default: int = 0) -> NDArray[np.int32]:
    table = np.full(size, default, np.int32)
    table[[ord(character) for character in values]] = list(values.values())
    return table


def _look_alikes() -> dict[str, int]:
    digits = {
        chr(code): ord("0") + unicodedata.decimal(chr(code)) for code in range(0x600, 0x1100) if chr(code).isdecimal()
    }
    full_width = {chr(code + 0xFEE0): code for code in range(0x21, 0x7F) if chr(code) not in "\"'\\"}
    spaces = dict.fromkeys("\u00a0\u2002\u2003\u2007\u2008\u2009\u200a\u202f\u3000", ord(" "))
    hyphens = dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", ord("-"))
    invisible = dict.fromkeys("\u00ad\u200b\u200e\u200f\u202a\u202c\u202d\u2060\ufeff", _INVISIBLE)
    return digits | full_width | spaces | hyphens | invisible


_HEX = _table(
    {digit: int(digit, 16) for digit in string.hexdigits}, default=-(1 << 16)
)  # any other makes a sum negative
_SHORT_ESCAPES = _table({name: ord(meaning) for name, meaning in zip("nrtbf\"'/", "\n\r\t  \"'/", strict=True)})
_LOOK_ALIKES = _table(_look_alikes(), size=1 << 16)
_ALPHANUMERIC = _table(dict.fromkeys(string.ascii_letters + string.digits, 1)).astype(bool)
_IN_FORM_VALUE = _ALPHANUMERIC | _table(dict.fromkeys("%.-_~*<>", 1)).astype(bool)


def _ranges(starts: Offsets, ends: Offsets) -> Offsets:
    """Every place from each start up to its end."""
    lengths = ends - starts
    places: Offsets = np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    return places


def _hex_value(data: Bytes, starts: Offsets, digits: int) -> NDArray[np.int32]:
    value = _HEX[data[starts]]
    for place in range(1, digits):
        value = value * 16 + _HEX[data[starts + place]]
    return value


def form_spaces(data: Bytes) -> Offsets:
    """The places of plus signs that may stand for spaces, as in `q=Jane+Roe`."""
    at = np.flatnonzero(data == ord("+"))
    between_words: Offsets = at[_IN_FORM_VALUE[data[at - 1]] & _IN_FORM_VALUE[data[at + 1]]]
    return between_words


def percent_escapes(data: Bytes) -> Offsets:
    at = np.flatnonzero(data == ord("%"))
    value = _hex_value(data, at + 1, 2)
    at, value = at[value >= 0], value[value >= 0]
    # Encoders leave letters and digits alone and write other scripts as several escapes, so `LIKE '%4111…'` is none.
    in_series = (data[at - 3] == ord("%")) | (data[at + 3] == ord("%"))
    real = in_series | ((value < 0x80) & ~_ALPHANUMERIC[value])
    at = at[real]
    data[at] = value[real]
    return _ranges(at + 1, at + 3)


def backslash_escapes(data: Bytes) -> Offsets:
    """A run of backslashes counts as one, since each level of JSON inside JSON doubles it."""
    at = np.flatnonzero(data == ord("\\"))
    starts, letters = at[data[at - 1] != ord("\\")], at[data[at + 1] != ord("\\")] + 1
    code = _SHORT_ESCAPES[data[letters]]
    ends = np.where(code > 0, letters + 1, 0)
    for letter, digits in (("x", 2), ("u", 4)):
        chosen = np.flatnonzero(data[letters] == ord(letter))
        code[chosen] = _hex_value(data, letters[chosen] + 1, digits)
        ends[chosen] = np.where(code[chosen] >= 0, letters[chosen] + 1 + digits, 0)
    real = ends > 0
    starts, ends, code, is_byte = starts[real], ends[real], code[real], data[letters[real]] == ord("x")
    code[(code >= 0xD800) & (code < 0xE000)] = 0xFFFD  # half of an emoji
    code[is_byte & (code == 0xA0) & (data[starts - 2] != ord("c"))] = ord(" ")  # how repr() writes a no-break space

    sizes = np.where(is_byte, 1, 1 + (code >= 0x80) + (code >= 0x800))
    data[starts] = np.choose(sizes - 1, [code, 0xC0 | code >> 6, 0xE0 | code >> 12])
    for back in (1, 2):
        wide = sizes > back
        data[starts[wide] + sizes[wide] - back] = 0x80 | (code[wide] >> 6 * (back - 1)) & 0x3F
    return _ranges(starts + sizes, ends)


def look_alikes(data: Bytes) -> Offsets:
    """Full-width forms, other scripts' digits, and odd spaces and hyphens become ASCII; invisible marks go."""
    at = np.flatnonzero((data >= 0xC2) & (data < 0xF0))
    first, second, third = (data[at + place].astype(np.int32) for place in range(3))
    wide = first >= 0xE0
    code = np.where(
        wide, (first & 0xF) << 12 | (second & 0x3F) << 6 | third & 0x3F, (first & 0x1F) << 6 | second & 0x3F
    )
    plain = _LOOK_ALIKES[code]
    real = (plain > 0) & (second >> 6 == 2) & (~wide | (third >> 6 == 2))
    at, plain = at[real], plain[real]
    data[at] = plain
    return _ranges(at + (plain != _INVISIBLE), at + 2 + wide[real])
