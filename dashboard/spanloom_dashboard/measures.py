"""Quality metrics in words.

The API gives the share that passes a check and the share of thumbs up. People ask about the opposite, so every page
shows those two turned round, by way of `shown` and `effect`.
"""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from spanloom_dashboard import formats

Json = Mapping[str, Any]
THUMBS, ERRORS = ("SCORE", "user_feedback"), ("REQUESTS", "error_rate")
NAMES = {
    THUMBS: "Thumbs down",
    ERRORS: "Errors",
    ("REQUESTS", "latency"): "Typical latency",
    ("REQUESTS", "cost_per_request"): "Cost per request",
    ("CHECK", "empty_answer"): "Empty answers",
    ("CHECK", "refusal"): "Refusals",
    ("CHECK", "cut_off"): "Cut-off answers",
    ("CHECK", "invalid_json"): "Invalid JSON",
    ("CHECK", "schema_mismatch"): "Schema mismatches",
    ("CHECK", "invalid_sql"): "Invalid SQL",
    ("CHECK", "tool_error"): "Tool errors",
    ("CHECK", "tool_loop"): "Tool loops",
    ("CHECK", "unknown_citation"): "Unknown citations",
    ("CHECK", "unsupported_number"): "Unsupported numbers",
    ("CHECK", "personal_data"): "Personal data in answers",
    ("CHECK", "slow_response"): "Slow responses",
}
OTHER_NAMES = {"CHECK": "Failures of the check {}", "JUDGE": "The judge's score for {}", "SCORE": "The score {}"}
UNITS = {"CHECK": "check", "JUDGE": "verdict", "SCORE": "score", "REQUESTS": "request"}


def identity(metric: Json) -> tuple[str, str]:
    return metric["source"], metric["metric"]


def name(metric: Json) -> str:
    return NAMES.get(identity(metric)) or OTHER_NAMES.get(metric["source"], "{}").format(metric["metric"])


def unit(metric: Json) -> str:
    """What its sample size counts."""
    return "vote" if identity(metric) == THUMBS else UNITS[metric["source"]]


def shown(metric: Json, sample: Json) -> dict[str, Any]:
    """A sample's `mean`, and its `low` and `high` if it has them, the way round that `name` says."""
    if not _is_turned(metric):
        return dict(sample)
    sources = {"mean": "mean", "low": "high", "high": "low"}
    return {**sample, **{to: None if sample.get(of) is None else 1 - sample[of] for to, of in sources.items()}}


def value(metric: Json, mean: float | None) -> str:
    if mean is None:
        return formats.NOTHING
    match metric["scale"]:
        case "RATE":
            return formats.percent(max(round(mean, 12), 0))
        case "LATENCY":
            return formats.duration(mean)
        case "COST":
            return formats.dollars(Decimal(str(mean)))
    return f"{mean:,.2f}"


def mean(metric: Json, sample: Json) -> str:
    return value(metric, shown(metric, sample)["mean"])


def effect(metric: Json, found: Json) -> tuple[str, str]:
    """The estimate and its interval."""
    estimate, low, high = found["estimate"], found["low"], found["high"]
    if _is_turned(metric):
        estimate, low, high = (None if end is None else -end for end in (estimate, high, low))
    factor, written = {"RATE": (100, "{:+z,.1f}"), "SCORE": (1, "{:+z,.2f}")}.get(metric["scale"], (1, "{:+z,.0%}"))
    best = written.format(estimate * factor) + (" points" if metric["scale"] == "RATE" else "")
    if low is None or high is None:
        return best, "not yet bounded"
    return best, f"{written.format(low * factor)} to {written.format(high * factor)}"


def movement(metric: Json, compared: Json) -> str:
    """Such as "rose from 1.0% to 9.0%". `compared` is the metric's result, or that of a slice."""
    rose = (compared["effect"]["estimate"] > 0) != _is_turned(metric)
    return f"{'rose' if rose else 'fell'} from {mean(metric, compared['before'])} to {mean(metric, compared['after'])}"


def evidence(metric: Json, compared: Json) -> str:
    best, interval = effect(metric, compared["effect"])
    before, after = compared["before"]["count"], compared["after"]["count"]
    return f"({best}, interval {interval}; {formats.counted(before, unit(metric))} before, {after:,} after)"


def bad_traces(metric: Json) -> dict[str, Any]:
    """The filter for the traces that count against it, if there is one."""
    if metric["source"] == "CHECK":
        return {"failedCheck": metric["metric"]}
    filters: dict[tuple[str, str], dict[str, Any]] = {THUMBS: {"feedback": "DOWN"}, ERRORS: {"failed": True}}
    return filters.get(identity(metric), {})


def _is_turned(metric: Json) -> bool:
    return metric["source"] == "CHECK" or identity(metric) == THUMBS
