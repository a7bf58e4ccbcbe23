"""One shape for a price, whether it comes from the catalogue or from a user."""

from __future__ import annotations

from datetime import UTC, datetime
from decimal import Decimal
from typing import Literal

from msgspec import Struct

BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)
END = datetime(2106, 1, 1, tzinfo=UTC)  # ClickHouse's DateTime reaches little further
MINUTES_A_DAY = 24 * 60

STANDARD = ""
SERVICE_TIERS = (STANDARD, "batch", "flex", "priority")

# A kind of token with no rate of its own costs the same as the kind that it is a part of.
PART_OF = {
    "cache_read": "input",
    "cache_write": "input",
    "cache_write_1h": "cache_write",
    "input_audio": "input",
    "reasoning": "output",
    "output_audio": "output",
}
TOKEN_TYPES = ("input", "output", *PART_OF)
RATE_TYPES = (*TOKEN_TYPES, "request")  # in the order in which macros/prices/with_cost.sql counts them
SMALLEST_RATE = Decimal("1e-12")

Rates = dict[str, Decimal]  # dollars per million, by rate type
CallName = tuple[str, str, str]  # provider, model and requested model, as a span gives them


class Price(Struct, frozen=True, kw_only=True):
    """The rates of one model, service tier and prompt size during [valid_from, valid_to), or an alias."""

    provider: str
    model: str
    valid_from: datetime
    valid_to: datetime = END
    service_tier: str = STANDARD
    above_tokens: int = 0  # prompts longer than this pay these rates for the whole call
    from_minute: int = 0  # of the UTC day, for peak and off-peak prices
    to_minute: int = MINUTES_A_DAY
    rates: Rates = {}
    alias_of: str = ""
    project: str | None = None  # None: every project
    source: Literal["catalogue", "user"] = "user"
    omits: tuple[str, ...] = ()  # the model's other charges, for things that spans do not count
    supported: bool = True  # false when those charges are most of the bill

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}" if self.provider else self.model

    @property
    def series(self) -> tuple[str | None, str, str, str, int]:
        """Prices of one series follow each other in time."""
        return self.project, self.provider, self.model.lower(), self.service_tier, self.above_tokens

    @property
    def key(self) -> tuple[object, ...]:
        """A price with the same key as an earlier one corrects it."""
        return *self.series, self.valid_from

    def has_terms_of(self, other: Price) -> bool:
        return (self.rates, self.alias_of, self.valid_to) == (other.rates, other.alias_of, other.valid_to)

    @property
    def min_prompt_tokens(self) -> int:
        return self.above_tokens + 1 if self.above_tokens else 0


def rate_of(rates: Rates, rate_type: str) -> Decimal:
    if rate_type not in rates and rate_type in PART_OF:
        return rate_of(rates, PART_OF[rate_type])
    return rates.get(rate_type, Decimal(0))


def plain(dollars: Decimal) -> Decimal:
    """Without the trailing zeros that storage gives it."""
    return Decimal(f"{dollars.normalize():f}")
