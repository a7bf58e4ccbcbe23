"""The seeded percentile bootstrap of means. It depends only on which values there are, never on their order."""

from __future__ import annotations

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

RESAMPLES = 10_000
DRAWS_AT_ONCE = 500_000  # bounds memory
FEW_VALUES = 64  # up to here, drawing how often each distinct value comes up is quicker than drawing items
MANY_ITEMS = 2_000
BINS = 16  # for each column


class Interval(NamedTuple):
    low: float
    high: float


def mean_interval(values: Values, confidence: float = 0.95, *, seed: int = 0, resamples: int = RESAMPLES) -> Interval:
    """Given the differences of pairs, this is the paired bootstrap."""
    return percentile_interval(resampled_means(values[:, np.newaxis], seed, resamples)[:, 0], confidence)


def percentile_interval(resampled: Values, confidence: float) -> Interval:
    tail = (1 - confidence) / 2
    low, high = np.quantile(resampled, [tail, 1 - tail], method="nearest")  # interpolation would fail on infinity
    return Interval(float(low), float(high))


def resampled_means(rows: Values, seed: int, resamples: int = RESAMPLES) -> Values:
    """The means of the columns in each resample. The values of a row are drawn together."""
    random = np.random.default_rng(seed)
    rows = rows[np.lexsort(rows.T)]
    starts = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)])
    if len(starts) <= FEW_VALUES:
        return _draw_counts(rows[starts], np.diff(starts, append=len(rows)), random, resamples)
    if len(rows) <= MANY_ITEMS:
        return _draw_items(rows, random, resamples)
    return _draw_bins(rows, random, resamples)


def sign_flip_interval(differences: Values, confidence: float) -> Interval | None:
    """The changes that a paired sign-flip test would not reject, by its normal approximation.

    For pass or fail it is McNemar's test. A bootstrap believes a handful of items that happen to agree, and cannot
    reach far into the tails; this does neither. None where the items are too few to reject anything.
    """
    tail = (1 - confidence) / 2
    count, z = len(differences), -NormalDist().inv_cdf(tail)
    if count <= z**2 or 0.5**count > tail:
        return None
    mean, reach = float(differences.mean()), z * float(differences.std()) / sqrt(count - z**2)
    return Interval(mean - reach, mean + reach)


def _draw_counts(rows: Values, counts: NDArray[np.intp], random: np.random.Generator, resamples: int) -> Values:
    total = int(counts.sum())
    sums = [random.multinomial(total, counts / total, size) @ rows for size in _batches(resamples, len(rows))]
    return np.concatenate(sums) / total


def _draw_items(rows: Values, random: np.random.Generator, resamples: int) -> Values:
    draws = (random.integers(len(rows), size=(size, len(rows))) for size in _batches(resamples, len(rows)))
    return np.concatenate([np.column_stack([column[drawn].mean(axis=1) for column in rows.T]) for drawn in draws])


def _draw_bins(rows: Values, random: np.random.Generator, resamples: int) -> Values:
    """Resamples bins of near values, and adds the spread within them as the normal noise that so many items make.

    The mean and variance are exactly those of drawing items. Outliers get bins of their own, which keeps the skew.
    """
    lowest, width = rows.min(axis=0), np.ptp(rows, axis=0)
    places = np.rint((rows - lowest) / np.where(width > 0, width, 1) * (BINS - 1))
    _, bin_of, counts = np.unique(places @ BINS ** np.arange(rows.shape[1]), return_inverse=True, return_counts=True)
    centres = np.column_stack([np.bincount(bin_of, column) / counts for column in rows.T])
    within = rows - centres[bin_of]
    covariance = within.T @ within / len(rows) ** 2
    noise = random.multivariate_normal(np.zeros(rows.shape[1]), covariance, resamples, check_valid="ignore")
    return _draw_counts(centres, counts, random, resamples) + noise


def _batches(resamples: int, draws_each: int) -> list[int]:
    size = max(1, DRAWS_AT_ONCE // draws_each)
    return [min(size, resamples - start) for start in range(0, resamples, size)]
