"""Weighted means whose observations come in clusters, such as the traces of one conversation."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Numbers: TypeAlias = Any  # one number, or an array with one for each of many samples

CONFIDENCE = 0.95
TINY = 1e-12


@dataclass(frozen=True)
class Sums:
    """All that an interval needs to know of a sample, in a form that a database can add up.

    An observation has a value y and a weight w, one over its inclusion probability. A cluster has the total weight W
    and the weighted total Y. Each field may be an array, to work on many samples at once.
    """

    count: Numbers
    clusters: Numbers
    w: Numbers
    wy: Numbers
    ww: Numbers
    wyy: Numbers
    cluster_ww: Numbers  # the sum of W * W
    cluster_wy: Numbers  # of W * Y
    cluster_yy: Numbers  # of Y * Y

    @classmethod
    def of(cls, values: ArrayLike, weights: ArrayLike | None = None, clusters: ArrayLike | None = None) -> Sums:
        """`clusters` has a label for each value. Values that are not finite are left out."""
        y = np.asarray(values, dtype=float)
        w = np.ones_like(y) if weights is None else np.asarray(weights, dtype=float)
        labels = np.arange(len(y)) if clusters is None else np.asarray(clusters)
        known = np.isfinite(y)
        y, w, (_, index) = y[known], w[known], np.unique(labels[known], return_inverse=True)
        sizes, totals = np.bincount(index, w), np.bincount(index, w * y)
        return cls(len(y), len(sizes), w.sum(), w @ y, w @ w, w @ y**2, sizes @ sizes, sizes @ totals, totals @ totals)

    @classmethod
    def at_worst(cls, count: int, w: float, wy: float, ww: float, wyy: float, cluster_size: float) -> Sums:
        """Where only the size of clusters is known: as if all the values in one were the same."""
        cluster_ww = ww * cluster_size
        clusters = max(round(count / cluster_size), 1)
        return cls(count, clusters, w, wy, ww, wyy, cluster_ww, cluster_ww * wy / w, cluster_ww * wyy / w)

    @property
    def could_be_rates(self) -> bool:
        """Whether values from 0 to 1 could have these sums."""
        return bool(self.wyy <= self.wy * (1 + 1e-9))

    @property
    def mean(self) -> Numbers:
        return self.wy / np.maximum(self.w, TINY)

    @property
    def variance(self) -> Numbers:
        """Of one observation."""
        return np.maximum(self.wyy / np.maximum(self.w, TINY) - self.mean**2, 0)

    @property
    def effective_clusters(self) -> Numbers:
        """How many clusters of equal weight these are worth (Kish's formula)."""
        return np.maximum(self.w**2 / np.maximum(self.cluster_ww, TINY), TINY)

    @property
    def variance_of_mean(self) -> Numbers:
        """Cluster-robust, and never less than if the observations were independent."""
        residuals = self.cluster_yy - 2 * self.mean * self.cluster_wy + self.mean**2 * self.cluster_ww
        clustered = residuals * self.clusters / np.maximum(self.clusters - 1, 1)
        return np.maximum(clustered, self.variance * self.ww) / np.maximum(self.w**2, TINY)

    @property
    def effective_trials(self) -> Numbers:
        """For values from 0 to 1: how many independent coin flips would say as much about the mean.

        Only clusters with the rarer outcome show how alike a conversation's traces are. While there are few, this
        leans towards the worst case, in which each conversation is one flip.
        """
        rate = np.clip(self.mean, 0, 1)
        informative = self.effective_clusters * np.minimum(rate, 1 - rate)
        observed = self.variance_of_mean / np.maximum(rate * (1 - rate), TINY)
        return (informative + 1) / (informative * observed + 1 / self.effective_clusters)


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float
    count: int
    clusters: int


def rate_interval(sums: Sums, confidence: float = CONFIDENCE) -> tuple[Numbers, Numbers]:
    """Wilson's interval at the effective sample size. It stays honest at 0 of 10, where a normal one has no width."""
    rate, pull = np.clip(sums.mean, 0, 1), _z(confidence) ** 2 / sums.effective_trials
    centre, reach = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return np.clip((centre - reach) / (1 + pull), 0, rate), np.clip((centre + reach) / (1 + pull), rate, 1)


def mean_interval(sums: Sums, confidence: float = CONFIDENCE) -> tuple[Numbers, Numbers]:
    """For values on any scale. With one cluster it is infinite."""
    reach = widened(_z(confidence), sums.clusters - 1) * np.sqrt(sums.variance_of_mean)
    reach = np.where(sums.clusters > 1, reach, np.inf)
    return sums.mean - reach, sums.mean + reach


def widened(z: Numbers, degrees_of_freedom: Numbers) -> Numbers:
    """Student's quantile at the level of the normal quantile `z`, erring wide (Wallace, 1959)."""
    freedom = np.maximum(degrees_of_freedom, 1)
    return np.sqrt(freedom * np.expm1(np.minimum(z**2 / (freedom - 0.5), 100)))


def estimate(sums: Sums, *, is_rate: bool = True, confidence: float = CONFIDENCE) -> Estimate | None:
    """None for an empty sample. `is_rate` says that every possible value is from 0 to 1."""
    if not sums.count:
        return None
    low, high = (rate_interval if is_rate else mean_interval)(sums, confidence)
    return Estimate(float(sums.mean), float(low), float(high), int(sums.count), int(sums.clusters))


def _z(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)
