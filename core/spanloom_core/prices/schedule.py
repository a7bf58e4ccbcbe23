"""Flattens the layers of prices for one name into the rates at every moment, so that SQL has only to look them up."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from itertools import pairwise, product

from msgspec import Struct
from msgspec.structs import replace

from spanloom_core.prices.matching import Layer
from spanloom_core.prices.model import (
    BEGINNING,
    END,
    PART_OF,
    RATE_TYPES,
    SERVICE_TIERS,
    SMALLEST_RATE,
    STANDARD,
    TOKEN_TYPES,
    Price,
    rate_of,
)
from spanloom_core.prices.service_tiers import multiplier


class Cell(Struct, frozen=True):
    """Holds from a minute of the day and a prompt size, up to those of the next cells."""

    from_minute: int
    min_prompt_tokens: int
    unpriced_reason: str = ""
    priced_as: str = ""
    source: str = ""
    omits: str = ""
    # By rate type: what a token pays on top of the rate for the kind that it is a part of. A cache read's is negative.
    surcharges: tuple[Decimal, ...] = ()


class Period(Struct, frozen=True):
    """Holds until the service tier's next period."""

    service_tier: str
    valid_from: datetime
    cells: tuple[Cell, ...]


Schedule = tuple[Period, ...]  # empty for a model that nothing prices


def build_schedule(layers: list[Layer], earlier: Schedule = ()) -> Schedule:
    """The boundaries of the earlier schedule stay, so that totals kept by period can be priced under both."""
    prices = [price for layer in layers for price in layer.prices if not price.alias_of]
    if not prices and not earlier:
        return ()
    edges = {edge for price in prices for edge in (price.valid_from, price.valid_to)}
    starts = sorted({BEGINNING, *edges, *(period.valid_from for period in earlier)} - {END})
    minutes = sorted({0} | {price.from_minute for price in prices})
    sizes = sorted({0} | {price.min_prompt_tokens for price in prices})
    return tuple(
        Period(tier, start, tuple(_cell(layers, tier, start, *corner) for corner in product(minutes, sizes)))
        for tier, start in product(SERVICE_TIERS, starts)
    )


def changed_stretch(earlier: Schedule, later: Schedule) -> tuple[datetime, datetime] | None:
    """From the first to the last moment at which the two differ."""
    starts = sorted({period.valid_from for period in (*earlier, *later)})
    changed = [(start, end) for start, end in pairwise([*starts, END]) if _at(earlier, start) != _at(later, start)]
    return (changed[0][0], changed[-1][1]) if changed else None


def _at(schedule: Schedule, moment: datetime) -> dict[str, list[Cell]]:
    """What is in force for each service tier, without the cells that say nothing new."""
    in_force = {period.service_tier: period.cells for period in schedule if period.valid_from <= moment}
    return {tier: telling for tier, cells in in_force.items() if (telling := _telling(cells))}


def _telling(cells: tuple[Cell, ...]) -> list[Cell]:
    kept = []
    previous = Cell(0, 0, "unknown_model")
    for cell in cells:
        if cell != replace(previous, from_minute=cell.from_minute, min_prompt_tokens=cell.min_prompt_tokens):
            kept.append(cell)
        previous = cell
    return kept


def _cell(layers: list[Layer], tier: str, moment: datetime, minute: int, size: int) -> Cell:
    for layer in layers:
        in_force = [
            price
            for price in layer.prices
            if price.valid_from <= moment < price.valid_to
            and price.from_minute <= minute < price.to_minute
            and not price.alias_of
        ]
        if price := _for_size(in_force, tier, size):
            return _priced(price, _long_context_factors(in_force, price, size), minute, size)
        if standard := _for_size(in_force, STANDARD, size):
            if (factor := multiplier(layer, standard, tier)) is None:
                return Cell(minute, size, "service_tier")
            return _priced(standard, dict.fromkeys(TOKEN_TYPES, factor), minute, size)
    return Cell(minute, size, "unknown_model")


def _for_size(prices: Iterable[Price], tier: str, size: int) -> Price | None:
    fitting = (price for price in prices if price.service_tier == tier and price.min_prompt_tokens <= size)
    return max(fitting, key=lambda price: price.above_tokens, default=None)


def _long_context_factors(in_force: list[Price], price: Price, size: int) -> dict[str, Decimal]:
    """A user's service tier with no long-context row of its own rises as their standard rates do."""
    short, long = (_for_size(in_force, STANDARD, tokens) for tokens in (price.min_prompt_tokens, size))
    if price.source != "user" or short is None or long is None:
        return {}
    return {kind: rate_of(long.rates, kind) / base for kind in RATE_TYPES if (base := rate_of(short.rates, kind))}


def _priced(price: Price, factors: dict[str, Decimal], minute: int, size: int) -> Cell:
    rates = {kind: (rate_of(price.rates, kind) * factors.get(kind, 1)).quantize(SMALLEST_RATE) for kind in RATE_TYPES}
    surcharges = tuple(rates[kind] - (rates[PART_OF[kind]] if kind in PART_OF else 0) for kind in RATE_TYPES)
    reason = "" if price.supported else "unsupported_price"
    return Cell(minute, size, reason, price.name, price.source, ",".join(price.omits), surcharges)
