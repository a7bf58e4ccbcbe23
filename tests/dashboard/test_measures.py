import pytest

from spanloom_dashboard import measures


@pytest.mark.parametrize(
    ("metric", "means", "effect", "movement", "written"),
    [
        (
            ("CHECK", "refusal", "RATE"),
            (1, 0.8),
            (-0.2, -0.3, -0.1),
            "rose from 0.0% to 20.0%",
            "+20.0 points +10.0 to +30.0",
        ),
        (
            ("SCORE", "user_feedback", "RATE"),
            (0.6, 0.9),
            (0.3, 0, 0.5),
            "fell from 40.0% to 10.0%",
            "-30.0 points -50.0 to +0.0",
        ),
        (
            ("JUDGE", "policy", "RATE"),
            (0.9, 0.7),
            (-0.2, -0.3, -0.1),
            "fell from 90.0% to 70.0%",
            "-20.0 points -30.0 to -10.0",
        ),
        (("SCORE", "stars", "SCORE"), (4.5, 3), (-1.5, None, None), "fell from 4.50 to 3.00", "-1.50 not yet bounded"),
        (
            ("REQUESTS", "latency", "LATENCY"),
            (800, 1200),
            (0.5, 0.4, 0.6),
            "rose from 800 ms to 1.2 s",
            "+50% +40% to +60%",
        ),
        (
            ("REQUESTS", "cost_per_request", "COST"),
            (2e-5, 1e-5),
            (-0.5, -0.6, -0.4),
            "fell from $0.00002 to $0.00001",
            "-50% -60% to -40%",
        ),
    ],
)
def test_passes_and_thumbs_up_are_told_as_failures_and_thumbs_down(metric, means, effect, movement, written):
    described = dict(zip(("source", "metric", "scale"), metric, strict=True))
    found = dict(zip(("estimate", "low", "high"), effect, strict=True))
    compared = {"before": {"mean": means[0]}, "after": {"mean": means[1]}, "effect": found}
    assert measures.movement(described, compared) == movement
    assert " ".join(measures.effect(described, found)) == written


def test_a_turned_interval_keeps_its_ends_in_order():
    shown = measures.shown({"source": "CHECK", "metric": "own"}, {"mean": 0.75, "low": 0.5, "high": None})
    assert shown == {"mean": 0.25, "low": None, "high": 0.5}
