"""False alarms, power and coverage of the regression statistics, in seeded simulations with conversations."""

from __future__ import annotations

import argparse
from dataclasses import dataclass, fields
from statistics import NormalDist

import numpy as np
from numpy.random import Generator

from spanloom_evaluation.statistics.means import Numbers, Sums, rate_interval
from spanloom_evaluation.statistics.sequential import Contrast, Scale

WEEK = 168
APPS = 40
SAMPLED = 0.05


@dataclass(frozen=True)
class Talk:
    """How traces fall into conversations."""

    turns: float  # on average; lengths are geometric
    correlation: float  # between two traces of one conversation


INDEPENDENT, MODERATE, STRONG = Talk(1, 0), Talk(1.5, 0.2), Talk(2, 0.4)


class Traffic:
    """Several streams, each with its own number of conversations an hour."""

    def __init__(self, random: Generator, hourly: Numbers, hours: int, talk: Talk) -> None:
        self._random, self._talk, self._shape = random, talk, (len(hourly), hours)
        counts = random.poisson(np.repeat(hourly, hours))
        self._cell = np.repeat(np.arange(len(counts)), counts)  # the stream and hour of each conversation
        self.conversation = np.repeat(np.arange(len(self._cell)), random.geometric(1 / talk.turns, len(self._cell)))

    def normals(self) -> Numbers:
        """One for each trace. Some repeat their conversation's, which correlates rare events as much as common ones."""
        shared = self._random.standard_normal(len(self._cell))[self.conversation]
        repeats = self._random.random(len(shared)) < np.sqrt(self._talk.correlation)
        return np.where(repeats, shared, self._random.standard_normal(len(shared)))

    def events(self, rate: float) -> Numbers:
        return self.normals() < NormalDist().inv_cdf(rate)

    def thumbs_down_oversampled(self, passed: Numbers) -> Numbers:
        """The weight of each trace, 0 if it is not sampled. Users complain of 20% of bad answers and 1% of others."""
        is_down = self._random.random(len(passed)) < np.where(passed, 0.01, 0.2)
        return np.where(is_down, 1, (self._random.random(len(passed)) < SAMPLED) / SAMPLED)

    def running_sums(self, values: Numbers, weights: Numbers = 1.0) -> Sums:
        """For each stream, up to the end of each hour."""
        y, w = np.broadcast_arrays(np.asarray(values, dtype=float), np.asarray(weights, dtype=float))
        count, size, total, ww, wyy = (
            np.bincount(self.conversation, each, len(self._cell)) for each in (w > 0, w, w * y, w * w, w * y * y)
        )
        columns = (count, count > 0, size, total, ww, wyy, size * size, size * total, total * total)
        by_hour = (np.bincount(self._cell, each, np.prod(self._shape)).reshape(self._shape) for each in columns)
        return Sums(*(each.cumsum(axis=1) for each in by_hour))


def six_metrics(traffic: Traffic) -> list[tuple[Sums, Scale, int]]:
    """Each with the sign of an effect that is bad."""
    passed = ~traffic.events(0.1)
    return [
        (traffic.running_sums(traffic.events(0.01)), Scale.RATE, 1),  # errors
        (traffic.running_sums(~traffic.events(0.002)), Scale.RATE, -1),  # a check that seldom fails
        (traffic.running_sums(~traffic.events(0.12), traffic.events(0.15)), Scale.RATE, -1),  # thumbs
        (traffic.running_sums(passed, traffic.thumbs_down_oversampled(passed)), Scale.RATE, -1),  # a judge
        (traffic.running_sums(7 + 0.8 * traffic.normals()), Scale.LATENCY, 1),
        (traffic.running_sums(0.002 * np.exp(1.5 * traffic.normals())), Scale.COST, 1),
    ]


COMPARISONS = APPS * 6


def false_alarms(weeks: int, seed: int) -> dict[str, float]:
    """Every app takes a new version that is no different. Half are judged by the week before, half side by side."""
    random, hourly = np.random.default_rng(seed), 100 / (np.arange(APPS) + 2)
    is_concurrent = (np.arange(APPS) % 2 == 1)[:, None]
    alerts, exclusions, plain_alerts = np.zeros((3, weeks))
    for week in range(weeks):
        before, after = (six_metrics(Traffic(random, hourly, WEEK, STRONG)) for _ in range(2))
        for (old, scale, bad), (new, _, _) in zip(before, after, strict=True):
            columns = (getattr(old, field.name) for field in fields(Sums))
            baseline = Sums(*(np.where(is_concurrent, column, column[:, -1:]) for column in columns))
            contrast = Contrast(baseline, new, scale, COMPARISONS)
            has_data = (baseline.count > 0) & (new.count > 0)
            alerts[week] += np.any(has_data & contrast.has_moved & (bad * contrast.effect > 0), axis=1).sum()
            exclusions[week] += np.any(has_data & contrast.excludes_zero)
            spread = np.sqrt(sum(side.variance / np.maximum(side.count, 1) for side in (baseline, new)))
            is_plain_alert = (np.minimum(baseline.count, new.count) >= 30) & (
                bad * (new.mean - baseline.mean) > 1.96 * spread
            )
            plain_alerts[week] += is_plain_alert.any(axis=1).sum()
    return {
        "weeks with a false alert": float(np.mean(alerts > 0)),
        "weeks in which any interval ever excluded zero": float(np.mean(exclusions > 0)),
        "false alerts a week from a plain 95% test": float(plain_alerts.mean()),
    }


def power(runs: int, seed: int, talk: Talk, scores: int = 4_000) -> float:
    """The share of runs in which a fall from 90% to 85% is called worse once each side has about that many scores."""
    random, hourly = np.random.default_rng(seed), np.full(runs, scores / talk.turns)
    old, new = Traffic(random, hourly, 1, talk), Traffic(random, hourly, 1, talk)
    contrast = Contrast(old.running_sums(old.events(0.9)), new.running_sums(new.events(0.85)), Scale.RATE, COMPARISONS)
    return float(np.mean(contrast.has_moved & (contrast.effect < 0)))


def coverage(runs: int, seed: int, traces: int, rate: float = 0.9) -> dict[str, float]:
    """Of 5% of the traces and every thumbs-down."""
    traffic = Traffic(np.random.default_rng(seed), np.full(runs, traces / STRONG.turns), 1, STRONG)
    passed = traffic.events(rate)
    weights = traffic.thumbs_down_oversampled(passed)
    found = {}
    for name, sums in (
        ("weighted", traffic.running_sums(passed, weights)),
        ("plain", traffic.running_sums(passed, weights > 0)),
    ):
        low, high = rate_interval(sums)
        found |= {
            f"{name} mean": float(sums.mean.mean()),
            f"{name} coverage": float(np.mean((low <= rate) & (rate <= high))),
        }
    return found


def planted_changes(runs: int, seed: int) -> float:
    """The share of runs that name exactly the four worse apps of eight that changed, at 50,000 traces in all."""
    random, talk = np.random.default_rng(seed), Talk(3, 0)
    shares = 1 / (np.arange(APPS) + 2)
    is_right = np.ones(runs, dtype=bool)
    for app in range(8):
        is_worse = app % 4 in (1, 2)
        hourly = np.full(runs, 25_000 * shares[app] / shares.sum() / talk.turns)
        old, new = Traffic(random, hourly, 1, talk), Traffic(random, hourly, 1, talk)
        is_raised = np.zeros(runs, dtype=bool)
        # Errors, refusals, thumbs down, and a check that the change does not touch.
        for usual, worse, rated in [(0.01, 0.06, 0.999), (0.02, 0.12, 0.99), (0.12, 0.4, 0.15), (0.5, 0.5, 0.99)]:
            before = old.running_sums(old.events(usual), old.events(rated))
            after = new.running_sums(new.events(worse if is_worse else usual), new.events(rated))
            contrast = Contrast(before, after, Scale.RATE, 8 * 12)
            is_raised |= (contrast.has_moved & (contrast.effect > 0))[:, 0]
        is_right &= is_raised == is_worse
    return float(is_right.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=200)
    parser.add_argument("--runs", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(f"{APPS} unchanged apps, checked hourly:", false_alarms(options.weeks, options.seed))
    for talk, scores in [(INDEPENDENT, 4_000), (MODERATE, 4_000), (STRONG, 4_000), (STRONG, 6_000)]:
        print(f"90% to 85% caught, {scores:,} scores a side, {talk}:", power(options.runs, options.seed, talk, scores))
    for traces in (1_000, 10_000):
        print(f"A true rate of 90% in {traces:,} traces:", coverage(options.runs, options.seed, traces))
    print("Exactly the four worse apps of eight:", planted_changes(options.runs, options.seed))


if __name__ == "__main__":
    main()
