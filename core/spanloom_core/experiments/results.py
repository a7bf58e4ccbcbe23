"""What a run over a dataset gave. The runner, the gate and the platform share it, so it needs no server package."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

LARGEST_VALUE = 1e15  # of a score, cost or latency; sums of squares stay far from overflowing


class ItemResult(Struct, kw_only=True):
    id: str
    scores: dict[str, float] = {}  # by evaluator, higher is better; one that gave no score is absent
    tags: list[str] = []
    cost_usd: float | None = None
    latency_ms: float | None = None
    error: str | None = None  # why there is no output; the item then has no scores
    output: Any = None
    reasons: dict[str, str] = {}  # by evaluator: why it scored so, or why it could not


class Run(Struct, kw_only=True):
    name: str
    items: list[ItemResult]
    evaluators: dict[str, str]  # the version of each; empty where it is not stated
    dataset_version: str = ""
    experiment_id: str | None = None  # if it is stored on a platform
