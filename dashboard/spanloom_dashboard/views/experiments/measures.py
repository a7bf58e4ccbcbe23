"""How an experiment's scores, cost and latency are written."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from spanloom_dashboard import formats
from spanloom_dashboard.tables import Cell

HOW_TO_READ = "Scores are means with 95% intervals. Higher is better: a check scores 1 where it passes."
TITLES = {"cost_usd": "Cost of an item", "latency_ms": "Latency"}


def title(name: str) -> str:
    return TITLES.get(name, name)


def amount(name: str, value: float) -> str:
    if name == "cost_usd":
        return formats.dollars(str(value))
    return formats.duration(value) if name == "latency_ms" else f"{value:,.3f}"


def difference(name: str, value: float) -> str:
    size = amount(name, abs(value))
    return size if size == amount(name, 0) else f"{'-' if value < 0 else '+'}{size}"


def mean(summary: Mapping[str, Any]) -> Cell:
    name, low, high = summary["name"], summary["low"], summary["high"]
    interval = "" if low is None else f"{amount(name, low)} to {amount(name, high)}"
    return Cell(amount(name, summary["mean"]), note=interval)
