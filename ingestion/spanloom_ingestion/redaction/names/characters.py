"""Gives each byte of UTF-8 text a class: a set of flags for part of a word, a small number for anything else."""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

WORD = 0x80
LOWER = 0x01  # also letters of scripts that have no case
UPPER = 0x02
UNSPACED = 0x04  # Chinese and Japanese, where a run of letters may be a whole clause
CODE = 0x08  # a digit or an underscore
NON_LATIN = 0x10

# Characters in one group mean the same to the model. Its weights depend on this order.
_PUNCTUATION = (
    "\0",
    "\n\r",
    " \t\xa0\u2009\u202f\u3000",
    ".\u3002",
    ",\u3001\uff0c",
    ":\uff1a",
    ";",
    "!?\uff01\uff1f",
    "-\u2010\u2011",
    "\u2013\u2014",
    "'\u2018\u2019",
    '"\u201c\u201d\u201e\xab\xbb',
    *"()[]{}<>`@#=&*|",
    "/\\",
)
_GROUPS = {character: number for number, group in enumerate(_PUNCTUATION) for character in group}
_SYMBOL = len(_PUNCTUATION)
ANY_WORD = _SYMBOL + 1  # what min() makes of every class that has the WORD flag

_LAST_IN_TABLE = 0xFFFF  # not a character, so it can stand for emoji and all else beyond it


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    if category == "Nd" or character == "_":
        return WORD | CODE
    if category[0] not in "LM" or "\ufe00" <= character <= "\ufe0f":  # these marks only restyle an emoji
        return _GROUPS.get(character, _SYMBOL)
    if "\u3040" <= character <= "\u9fff":
        return WORD | NON_LATIN | UNSPACED
    latin = character < "\u0370" or "\u1e00" <= character <= "\u1eff"
    return WORD | (UPPER if character.isupper() else LOWER) | (0 if latin else NON_LATIN)


_ASCII_CLASSES = bytes(_class_of(chr(code)) for code in range(128)).ljust(256, bytes([_SYMBOL]))


@cache
def _unicode_classes() -> NDArray[np.uint8]:
    return np.array([_class_of(chr(code)) for code in range(_LAST_IN_TABLE + 1)], np.uint8)


def classify(text: bytes) -> NDArray[np.uint8]:
    """The class of every byte. The text must end in two ASCII characters."""
    classes = np.frombuffer(bytearray(text).translate(_ASCII_CLASSES), np.uint8)
    if text.isascii():
        return classes
    data = np.frombuffer(text, np.uint8)
    leads = np.flatnonzero(data >= 0xC0)
    first, second, third = (data[offset:].take(leads).astype(np.uint16) for offset in range(3))
    codes = (first & 0x1F) << 6 | second & 0x3F
    long = first >= 0xE0
    codes = np.where(long, codes << 6 | third & 0x3F, codes)
    is_broken = (second >> 6 != 2) | long & (third >> 6 != 2)
    codes[is_broken | (first >= 0xF0)] = _LAST_IN_TABLE
    found = _unicode_classes().take(codes)
    rest = np.minimum(found, WORD)  # only the first byte of a letter carries its flags
    classes[2:][leads[long]] = rest[long]
    classes[1:][leads] = rest
    classes[leads] = found
    return classes
