"""Lines two runs up by item id, and decides what an item counts for when one side has no result for it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from spanloom_core.errors import InvalidInputError
from spanloom_core.experiments.results import ItemResult, Run
from spanloom_evaluation.gate.report import Gaps, Side, rounded
from spanloom_evaluation.statistics.bootstrap import Values

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Measure:
    """One value an item on each side, in the order of the ids; NaN where there is none."""

    name: str
    baseline: Values
    candidate: Values

    @property
    def in_baseline(self) -> Mask:
        return ~np.isnan(self.baseline)

    @property
    def in_candidate(self) -> Mask:
        return ~np.isnan(self.candidate)

    @property
    def worst(self) -> float:
        """Zero, unless a score is lower. The lowest score alone would not do: all that are left may be perfect."""
        return float(np.nanmin(np.r_[0, self.baseline, self.candidate]))

    @property
    def span(self) -> float:
        return float(np.nanmax(np.r_[self.worst, self.baseline, self.candidate])) - self.worst or 1.0

    def with_losses_as_worst(self) -> Measure:
        return Measure(self.name, self.baseline, np.where(self.in_candidate, self.candidate, self.worst))


class Pairing:
    def __init__(self, baseline: Run, candidate: Run) -> None:
        _refuse_different_versions(baseline, candidate)
        self._baseline, self._candidate = _by_id(baseline), _by_id(candidate)
        if self._baseline.keys().isdisjoint(self._candidate):
            raise InvalidInputError(
                f"The two sides have no id in common: the baseline starts with {baseline.items[0].id!r} and the "
                f"candidate with {candidate.items[0].id!r}. Ids are compared as text."
            )
        self.ids = sorted(self._baseline.keys() | self._candidate.keys())
        self.sides = self._side(baseline.name, self._baseline), self._side(candidate.name, self._candidate)

    def scores(self, evaluator: str) -> Measure:
        return self._measure(evaluator, lambda item: None if item.error else item.scores.get(evaluator))

    def resource(self, name: str, limit: float) -> Measure:
        """A crash is quick and cheap, so an errored item's cost or latency counts only where it passes the limit."""
        sound = self._measure(name, lambda item: None if item.error else getattr(item, name))
        spent = self._measure(name, lambda item: getattr(item, name)).candidate
        counted = np.where(spent > sound.baseline * (1 + limit), spent, sound.candidate)
        return Measure(name, sound.baseline, counted)

    def slices(self) -> dict[str, NDArray[np.intp]]:
        """The positions of each tag's items. The baseline defines its tags, so retagging cannot dilute a slice."""
        known = {tag for item in self._baseline.values() for tag in item.tags}
        positions = defaultdict(list)
        for position, item_id in enumerate(self.ids):
            before, after = self._baseline.get(item_id), self._candidate.get(item_id)
            new_tags = set(after.tags) - known if after else set()
            for tag in new_tags.union(before.tags if before else ()):
                positions[tag].append(position)
        return {tag: np.array(positions[tag]) for tag in sorted(positions)}

    def gaps(self, measure: Measure, max_lost: float) -> Gaps:
        before, after = measure.in_baseline, measure.in_candidate
        lost, gained, neither = (self._ids(mask) for mask in (before & ~after, after & ~before, ~before & ~after))
        allowed = ceil(rounded(max_lost * before.sum()))
        failed = len(lost) > allowed
        return Gaps(name=measure.name, lost=lost, gained=gained, neither=neither, allowed=allowed, failed=failed)

    def _ids(self, mask: Mask) -> list[str]:
        return [self.ids[position] for position in np.flatnonzero(mask)]

    def _measure(self, name: str, value_of: Callable[[ItemResult], float | None]) -> Measure:
        def column(items: dict[str, ItemResult]) -> Values:
            values = np.array([value_of(item) if item else None for item in map(items.get, self.ids)], dtype=np.float64)
            return np.where(np.isfinite(values), values, np.nan)

        return Measure(name, column(self._baseline), column(self._candidate))

    def _side(self, name: str, items: dict[str, ItemResult]) -> Side:
        errored = sorted(item.id for item in items.values() if item.error)
        return Side(name=name, items=len(items), errored=errored, missing=[i for i in self.ids if i not in items])


def _by_id(run: Run) -> dict[str, ItemResult]:
    items = {item.id: item for item in run.items}
    if not items:
        raise InvalidInputError(f"{run.name} has no items.")
    if len(items) < len(run.items):
        ((repeated, _),) = Counter(item.id for item in run.items).most_common(1)
        raise InvalidInputError(f"{run.name} has the id {repeated!r} more than once.")
    return items


def _refuse_different_versions(baseline: Run, candidate: Run) -> None:
    versions = [("dataset", baseline.dataset_version, candidate.dataset_version)]
    for name, version in baseline.evaluators.items():
        if name not in candidate.evaluators:
            raise InvalidInputError(f"The baseline was scored by {name!r} and the candidate was not.")
        versions.append((f"evaluator {name!r}", version, candidate.evaluators[name]))
    for what, before, after in versions:
        if before and after and before != after:
            raise InvalidInputError(
                f"The {what} differs: the baseline has version {before!r} and the candidate {after!r}. "
                "Run both with the same one."
            )
