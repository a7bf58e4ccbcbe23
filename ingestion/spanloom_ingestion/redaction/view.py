"""Many texts joined and decoded for one scan, with the way back to the bytes as they came."""

from __future__ import annotations

import re
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from spanloom_ingestion.redaction import escapes, presidio
from spanloom_ingestion.redaction.escapes import Offsets

SEPARATOR = b"\n\x00\n"  # no detector reads across a NUL
MARGIN = 64  # detectors may look this far to either side of a text without a bounds check
_PADDING = SEPARATOR.center(2 * MARGIN, b"\x00")
_URL_ENCODED_DEPTH = 1 << 16  # %22 ends no string that a real quote opened
_JSON_START = re.compile(rb'\s{0,64}(?:\{\s*["}]|\[\s*[-\d"\[\]{tfn]|")')


def looks_like_json(text: bytes) -> bool:
    return _JSON_START.match(text) is not None


def _blank(found: re.Match[bytes]) -> bytes:
    return bytes(len(found[0]))


class View:
    """Holds the decoded text in three forms with the same offsets.

    `readable` is for the name model. `data` has NULs over earlier placeholders, and is what patterns read. `literal`
    is like `data`, but takes no `+` for a space, since secrets and emails can hold one.
    """

    def __init__(self, texts: Sequence[bytes], placeholder: re.Pattern[bytes], seconds: float) -> None:
        self._deadline = time.thread_time() + seconds
        self.texts = texts
        self.raw = SEPARATOR.join([_PADDING, *texts, _PADDING])
        sizes = [len(text) + len(SEPARATOR) for text in texts]
        self.raw_starts = list(accumulate(sizes, initial=len(_PADDING) + len(SEPARATOR)))
        self._removals: list[Offsets] = []  # for each step and removed byte, how many kept bytes precede it

        self.literal = self.raw
        for _ in range(2):  # a URL inside a URL is encoded twice
            if b"%" in self.literal:
                self._decode(escapes.percent_escapes)
        if b"\\" in self.literal:
            self._decode(escapes.backslash_escapes)
        if not self.literal.isascii():
            self._decode(escapes.look_alikes)

        self.readable = self.literal
        if b"+" in self.raw:
            data = np.frombuffer(self.literal, np.uint8).copy()
            signs = self._from_raw(escapes.form_spaces(np.frombuffer(self.raw, np.uint8)))
            data[signs[data[signs - 1] > ord(" ")]] = ord(" ")  # the n before it may have been that of a \n
            self.readable = data.tobytes()

        self.data = self.readable
        if b"<" in self.literal:  # an earlier redaction is neither a value nor a hint of one
            self.data, self.literal = (placeholder.sub(_blank, text) for text in (self.readable, self.literal))

    def _decode(self, step: escapes.Step) -> None:
        data = np.frombuffer(self.literal, np.uint8).copy()
        removed = step(data)
        if len(removed):
            self.literal = np.delete(data, removed).tobytes()
            self._removals.append(removed - np.arange(len(removed)))

    def _from_raw(self, places: Offsets) -> Offsets:
        for removals in self._removals:
            places = places - (removals + np.arange(len(removals))).searchsorted(places)
        return places

    def to_raw(self, places: Offsets) -> Offsets:
        for removals in reversed(self._removals):
            places = places + removals.searchsorted(places, "right")
        return places

    def quote_depth(self, place: int) -> int:
        """Grows with each level of escaping: `"` ends every string that `\\"` could have opened."""
        if not self._removals:
            return 1
        start, end = self.to_raw(np.array([place, place + 1])).tolist()
        width: int = end - start
        depth = width & -width  # escaped backslashes before the quote add higher powers of two
        return depth * _URL_ENCODED_DEPTH if b"%" in self.raw[start:end] else depth

    @cached_property
    def _starts(self) -> list[int]:
        starts: list[int] = self._from_raw(np.array(self.raw_starts)).tolist()
        return starts

    def bounds(self) -> Iterator[tuple[int, int]]:
        """Where each text starts and ends in `data`."""
        return ((start, following - len(SEPARATOR)) for start, following in pairwise(self._starts))

    def end_of_text(self, place: int) -> int:
        return self._starts[bisect_right(self._starts, place)] - len(SEPARATOR)

    def in_json(self, place: int) -> bool:
        return looks_like_json(self.texts[bisect_right(self._starts, place) - 1])

    def seconds_left(self) -> float:
        """Raises once the time is up. It is CPU time, so a busy machine withholds nothing."""
        left = self._deadline - time.thread_time()
        if left <= 0:
            raise TimeoutError
        return left

    @cached_property
    def validators(self) -> presidio.Validators:
        """Presidio is slow to import, so that waits for the first value to check and is not charged to its text."""
        began = time.thread_time()
        validators = presidio.validators()
        self._deadline += time.thread_time() - began
        return validators
