"""How far two raters agree beyond chance: Cohen's kappa, its interval and the confusion matrix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

DRAWS = 4_000
PRIOR_ITEMS = 2.0  # spread over all cells; for two labels this is Jeffreys' prior

Rated = tuple[str, Sequence[str]]  # one item: the first rater's label, and that of each second rater


@dataclass(frozen=True)
class Agreement:
    items: int
    labels: list[str]
    confusion: list[list[int]]  # pairs of labels: a row for each of the first rater's, a column for the second's
    observed: float | None  # the share of pairs that agree
    kappa: float | None  # None if chance alone explains all agreement, as when only one label was used
    low: float | None
    high: float | None


def agreement(rated: Iterable[Rated], labels: Sequence[str], confidence: float = 0.95) -> Agreement:
    """Kappa is that of all pairs. The interval takes the pairs of one item together, as they are not independent.

    It comes from a seeded Bayesian bootstrap with a weak prior. Unlike the usual formula and the plain bootstrap, it
    does not shrink to a point when the raters happen never to differ.
    """
    patterns = Counter((first, tuple(sorted(seconds))) for first, seconds in rated if seconds)
    size, place = len(labels), {label: index for index, label in enumerate(labels)}
    tables, counts = np.zeros((len(patterns), size, size)), np.zeros(len(patterns))
    for index, ((first, seconds), count) in enumerate(sorted(patterns.items())):
        counts[index] = count
        for second in seconds:
            tables[index, place[first], place[second]] += 1
    confusion = np.tensordot(counts, tables, 1)
    pairs = confusion.sum()

    kappa = low = high = None
    if confusion.diagonal().max() < pairs:
        kappa = float(_kappa(confusion))
        random = np.random.default_rng(0)
        drawn = np.tensordot(random.gamma(counts, size=(DRAWS, len(counts))), tables, 1)
        drawn += random.gamma(PRIOR_ITEMS / size**2, size=drawn.shape) * pairs / counts.sum()
        bounds = np.quantile(_kappa(drawn), [(1 - confidence) / 2, (1 + confidence) / 2])
        low, high = min(float(bounds[0]), kappa), max(float(bounds[1]), kappa)
    observed = float(confusion.trace() / pairs) if pairs else None
    return Agreement(patterns.total(), list(labels), confusion.astype(int).tolist(), observed, kappa, low, high)


def _kappa(tables: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of each table in the last two axes."""
    pairs = tables.sum(axis=(-2, -1))
    by_chance = (tables.sum(axis=-1) * tables.sum(axis=-2)).sum(axis=-1) / pairs
    return np.asarray((tables.trace(axis1=-2, axis2=-1) - by_chance) / (pairs - by_chance))
