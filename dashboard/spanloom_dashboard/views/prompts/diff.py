"""Marks the words that changed within a diff's lines, since a prompt's line is often a whole paragraph."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

from spanloom_dashboard.tables import DiffLine

MOST_TOKENS = 3_000  # of one change; matching more would take too long, so they go unmarked
SHORTEST_MATCH = 4  # characters; a shorter one between two changes is chance, and would only break them up


def marked_lines(unified: str) -> list[DiffLine]:
    lines = unified.removesuffix("\n").split("\n")[3:]  # after the two names and the first position
    found = []
    for is_change, group in groupby(lines, lambda line: line.startswith(("-", "+"))):
        run = list(group)
        if is_change:
            old, new = ([line[1:] for line in run if line[0] == sign] for sign in "-+")
            found += _change(old, new)
        else:
            found += map(_context, run)
    return found


def _context(line: str) -> DiffLine:
    return DiffLine("gap", [("…", False)]) if line.startswith("@@") else DiffLine("same", [(line[1:], False)])


def _change(old_lines: list[str], new_lines: list[str]) -> list[DiffLine]:
    """Each side of a change is one block, whose text keeps its line breaks."""
    old, new = (re.findall(r"\w+|\W", "\n".join(lines)) for lines in (old_lines, new_lines))
    kept_old, kept_new = set(range(len(old))), set(range(len(new)))
    if old and new and len(old) + len(new) <= MOST_TOKENS:
        matches = [
            match
            for match in SequenceMatcher(" ".__eq__, old, new, autojunk=False).get_matching_blocks()
            if len("".join(old[match.a : match.a + match.size])) >= SHORTEST_MATCH
            or match.a == 0
            or match.a + match.size == len(old)
        ]
        kept_old = {match.a + step for match in matches for step in range(match.size)}
        kept_new = {match.b + step for match in matches for step in range(match.size)}
    removed = [_block("removed", old, kept_old)] if old_lines else []
    return removed + ([_block("added", new, kept_new)] if new_lines else [])


def _block(kind: Literal["removed", "added"], tokens: list[str], kept: set[int]) -> DiffLine:
    runs = groupby(enumerate(tokens), lambda numbered: numbered[0] not in kept)
    return DiffLine(kind, [("".join(token for _, token in run), differs) for differs, run in runs])
