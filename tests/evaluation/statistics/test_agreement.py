import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from spanloom_evaluation.statistics.agreement import agreement

TWO = ["pass", "fail"]


def noisy(random, truth, labels, slips):
    return np.where(random.random(len(truth)) < slips, random.choice(labels, len(truth)), truth).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_kappa_and_confusion_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    labels = list("abcde")[: 2 + seed % 4]
    truth = random.choice(labels, random.integers(20, 300), p=random.dirichlet([3] * len(labels)))
    judge, first, second = (noisy(random, truth, labels, random.random()) for _ in range(3))
    labels = [*labels, "never used"]

    one = agreement(zip(judge, zip(first), strict=False), labels)
    both = agreement(zip(judge, zip(first, second, strict=True), strict=True), labels)

    assert one.kappa == pytest.approx(cohen_kappa_score(judge, first), abs=1e-12)
    assert one.confusion == confusion_matrix(judge, first, labels=labels).tolist()
    assert both.kappa == pytest.approx(cohen_kappa_score(judge * 2, first + second), abs=1e-12)
    assert both.items == len(truth)
    assert -1 <= both.low <= both.kappa <= both.high <= 1


@pytest.mark.parametrize("rated", [[], [("pass", [])], [("pass", ["pass", "pass"])] * 100])
def test_kappa_is_null_where_it_is_undefined(rated):
    found = agreement(rated, TWO)
    assert (found.kappa, found.low, found.high) == (None, None, None)


def test_perfect_agreement_on_few_failures_is_uncertain():
    found = agreement([("pass", ["pass"])] * 99 + [("fail", ["fail"])], TWO)
    assert (found.kappa, found.high) == (1, 1)
    assert found.low < 0.4


def test_a_second_labeller_who_repeats_the_first_does_not_narrow_the_interval():
    pairs = [("pass", "pass")] * 70 + [("fail", "fail")] * 20 + [("pass", "fail")] * 10
    once, twice = (agreement([(judge, [person] * times) for judge, person in pairs], TWO) for times in (1, 2))
    assert (twice.low, twice.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize(("size", "failing", "slips"), [(250, 0.2, 0.2), (60, 0.1, 0.05)])
def test_the_interval_covers_the_true_kappa(size, failing, slips):
    random = np.random.default_rng(size)
    rate = failing * (1 - slips) + slips / 2
    true_kappa = (1 - slips) ** 2 * failing * (1 - failing) / (rate * (1 - rate))
    covered = 0
    for _ in range(200):
        truth = random.choice(TWO, size, p=[1 - failing, failing])
        judge, *people = (noisy(random, truth, TWO, slips) for _ in range(3))
        found = agreement(zip(judge, zip(*people, strict=True), strict=True), TWO)
        covered += found.low <= true_kappa <= found.high
    assert covered >= 184
