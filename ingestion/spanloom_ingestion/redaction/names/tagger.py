"""Chooses the words worth judging, and turns their scores into whole names."""

import numpy as np

from spanloom_ingestion.redaction.names.characters import CODE, UPPER
from spanloom_ingestion.redaction.names.features import REDACTED_NAME, WINDOW, describe
from spanloom_ingestion.redaction.names.model import Model, Scores
from spanloom_ingestion.redaction.names.words import MARGIN, Indices, Mask, Words

# Log-odds that a word needs: alone, when it touches a name, and when the same text has it in a sure name.
THRESHOLD = -1.0
TOUCHING_THRESHOLD = -2.0
REPEATED_THRESHOLD = -3.5
SURE = 2.0

MAX_ROUNDS = 6
MAX_WORD_BYTES = 48
_BLOCK_BYTES = 1 << 18  # blocks and batches are sized to stay in the processor's cache
_BATCH_WORDS = 1024


def _as_numbers(*gaps: str) -> list[int]:
    return [int.from_bytes(gap.encode(), "little") for gap in gaps]


_JOINERS = np.array(_as_numbers(" ", "-", "'", "\u2019", "\xa0", "\xb7", "\u30fb"), np.uint64)
_JOINERS_AFTER_INITIAL = np.array(_as_numbers(".", ". ", ".-"), np.uint64)


def tag(model: Model, text: bytes) -> Indices:
    found = [np.empty((0, 2), np.intp)]
    start = 0
    while start < len(text):
        boundary = text.find(b"\0", start + _BLOCK_BYTES)
        end = len(text) if boundary < 0 else boundary + 1
        # The next block starts at the boundary itself, so that a text has the same surroundings wherever it falls.
        found.append(_Block(model, text[start:end]).names() + start)
        start = len(text) if boundary < 0 else boundary
    return np.concatenate(found)


class _Block:
    """Redacting a name changes the context of its neighbours. So each round treats the names found so far as
    placeholders and judges their neighbours again, until redacting the result would find nothing more."""

    def __init__(self, model: Model, text: bytes) -> None:
        self.model = model
        self.words = Words(text)
        self.rows = model.lexicon.rows(self.words)
        self.leads = (model.leads.take(self.rows) & self.words.initials) != 0
        self.leads[self.words.placeholders] = self.rows[self.words.placeholders] == REDACTED_NAME
        # A position is an index into this: the words that are left when each name counts as one.
        self.remaining = np.arange(len(self.rows))

    def names(self) -> Indices:
        nearby = self.leads.copy()
        nearby[1:] |= self.leads[:-1]
        nearby[:-1] |= self.leads[1:]
        positions = np.flatnonzero(nearby)
        firsts = []
        for _ in range(MAX_ROUNDS):
            positions = self._worth_judging(positions)
            if not len(positions):
                break
            accepted = self.remaining[positions[self._accept(positions)]]
            if not len(accepted):
                break
            first, last = self._runs(accepted)
            firsts.append(first)
            positions = self._redact(accepted, first, last)
        if not firsts:
            return np.empty((0, 2), np.intp)
        first, last = self._runs(np.sort(np.concatenate(firsts)))
        return np.stack([self.words.starts[first], self.words.ends[last]], axis=1) - MARGIN

    def _worth_judging(self, positions: Indices) -> Indices:
        words, here = self.words, self.remaining[positions]
        possible = (self.model.follows.take(self.rows[here]) & words.initials[here]) != 0
        positions, here = positions[possible], here[possible]
        text = words.text_numbers(here)
        wanted = self.leads[here]
        for step in (-1, 1):
            neighbours = self.remaining[positions + step]
            wanted |= self.leads[neighbours] & (words.text_numbers(neighbours) == text)
        wanted &= (words.ends[here] - words.starts[here] <= MAX_WORD_BYTES) & (words.later_flags(here) & CODE == 0)
        return positions[wanted]

    def _scores(self, positions: Indices) -> Scores:
        batches = (positions[start : start + _BATCH_WORDS] for start in range(0, len(positions), _BATCH_WORDS))
        windows = (self.remaining.take(batch[:, None] + WINDOW) for batch in batches)
        return np.concatenate([self.model.score(describe(self.words, self.rows, window)) for window in windows])

    def _accept(self, positions: Indices) -> Mask:
        scores = self._scores(positions)
        here = self.remaining[positions]
        accepted = scores > THRESHOLD

        doubtful = ~accepted & (scores > REPEATED_THRESHOLD) & (self.words.initials[here] & UPPER != 0)
        if doubtful.any():
            word_in_text = self.words.text_numbers(here) << 32 | self.words.keys[here]
            accepted[doubtful] = np.isin(word_in_text[doubtful], word_in_text[scores > SURE], kind="sort")

        joined = self._joined(here)
        touching = np.zeros_like(accepted)
        touching[1:] = joined & accepted[:-1]
        touching[:-1] |= joined & accepted[1:]
        return accepted | touching & (scores > TOUCHING_THRESHOLD)

    def _joined(self, chosen: Indices) -> Mask:
        """Whether each word and the next one chosen are written as parts of one name would be."""
        words = self.words
        ends = words.ends[chosen[:-1]]
        gaps = words.gaps(ends, words.starts[chosen[1:]])[:, None]
        is_initial = (words.classes[ends - 1] & UPPER != 0) | (ends - words.starts[chosen[:-1]] <= 2)
        joined: Mask = (gaps == _JOINERS).any(axis=1) | is_initial & (gaps == _JOINERS_AFTER_INITIAL).any(axis=1)
        return joined

    def _runs(self, chosen: Indices) -> tuple[Indices, Indices]:
        """The first and the last word of each name."""
        apart = ~self._joined(chosen)
        return chosen[np.concatenate([[True], apart])], chosen[np.concatenate([apart, [True]])]

    def _redact(self, accepted: Indices, first: Indices, last: Indices) -> Indices:
        """Makes each name one placeholder, and returns the positions whose context has changed."""
        self.words.ends[first] = self.words.ends[last]
        self.rows[first] = REDACTED_NAME
        self.leads[first] = True
        kept = np.ones(len(self.rows), np.bool_)
        kept[accepted] = False
        kept[first] = True
        self.remaining = self.remaining[kept[self.remaining]]
        changed = np.zeros(len(self.remaining), np.bool_)
        changed[self.remaining.searchsorted(first)[:, None] + WINDOW] = True
        return np.flatnonzero(changed)
