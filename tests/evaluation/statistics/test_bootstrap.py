import tracemalloc

import numpy as np
import pytest
from scipy import stats

from spanloom_evaluation.statistics.bootstrap import (
    mean_interval,
    percentile_interval,
    resampled_means,
    sign_flip_interval,
)

RANDOM = np.random.default_rng(7)
DIFFERENCES = {
    "pass or fail": RANDOM.choice([-1.0, 0.0, 1.0], 870, p=[0.065, 0.9, 0.035]),
    "a few graded": RANDOM.normal(0, 0.2, 25),
    "graded": RANDOM.normal(-0.02, 0.2, 400),
    "many and skewed": RANDOM.lognormal(0, 2, 2_500),
    "many with an outlier": np.r_[RANDOM.normal(0, 1, 2_500), 400],
}


def scipys(samples, statistic):
    options = {"paired": True, "method": "percentile", "n_resamples": 5_000, "batch": 500, "rng": 1}
    return stats.bootstrap(samples, statistic, **options).confidence_interval


@pytest.mark.parametrize("kind", DIFFERENCES)
def test_intervals_match_scipy(kind):
    low, high = scipys([DIFFERENCES[kind]], np.mean)
    assert mean_interval(DIFFERENCES[kind]) == pytest.approx((low, high), abs=0.04 * (high - low))


@pytest.mark.parametrize("count", [300, 2_500])
def test_the_columns_of_a_row_are_drawn_together(count):
    random = np.random.default_rng(count)
    before = random.lognormal(0, 1, count)
    after = before * random.lognormal(0.1, 0.2, count)
    low, high = scipys([before, after], lambda b, a, axis: a.mean(axis) / b.mean(axis))
    means = resampled_means(np.column_stack([before, after]), seed=0)
    assert percentile_interval(means[:, 1] / means[:, 0], 0.95) == pytest.approx((low, high), abs=0.04 * (high - low))


@pytest.mark.parametrize("kind", DIFFERENCES)
def test_the_order_of_the_values_does_not_matter(kind):
    assert mean_interval(DIFFERENCES[kind]) == mean_interval(np.random.default_rng(1).permutation(DIFFERENCES[kind]))


@pytest.mark.parametrize("count", [2_000, 100_000])
def test_memory_is_bounded(count):
    values = np.random.default_rng(1).normal(size=count)
    tracemalloc.start()
    mean_interval(values)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30_000_000


@pytest.mark.parametrize(("fell", "rose"), [(3, 0), (4, 0), (7, 1), (12, 5), (12, 4), (60, 41), (60, 39)])
def test_the_sign_flip_interval_agrees_with_mcnemar(fell, rose):
    differences = np.r_[[-1.0] * fell, [1.0] * rose, [0.0] * 50]
    significant = stats.chi2.sf((fell - rose) ** 2 / (fell + rose), 1) < 0.05
    assert (sign_flip_interval(differences, 0.95).high < 0) == significant
