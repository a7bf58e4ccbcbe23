"""What a trace and each of its calls cost. Pricing takes longer than reading a trace, so it is asked for apart."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from spanloom_core.queries.figures import Usage, dollars


@dataclass(frozen=True)
class CallCost:
    cost_usd: Decimal | None = None
    unpriced_reason: str | None = None
    priced_as: str | None = None


@dataclass(frozen=True)
class Costs:
    usage: Usage = field(default_factory=Usage)
    calls: Mapping[str, CallCost] = field(default_factory=dict)  # by the id of the counted span

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Costs:
        calls = {
            span_id.hex(): CallCost(dollars(cost), unpriced_reason or None, priced_as or None)
            for span_id, cost, unpriced_reason, priced_as in row["call_costs"]
        }
        return cls(Usage.of(row), calls)
