"""The prices bundled with genai-prices, with their history, as effective-dated rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from itertools import pairwise, product

from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TieredPrices, TimeOfDateConstraint
from msgspec.structs import replace

from spanloom_core.prices import providers
from spanloom_core.prices.model import BEGINNING, END, MINUTES_A_DAY, SMALLEST_RATE, STANDARD, Price
from spanloom_core.prices.names import is_fine_tune, spellings
from spanloom_core.prices.providers import PROVIDERS

# The catalogue's key, our rate type, and what brings its figure to dollars per million.
RATE_KEYS = {
    "input_mtok": ("input", 1),
    "output_mtok": ("output", 1),
    "cache_read_mtok": ("cache_read", 1),
    "cache_write_mtok": ("cache_write", 1),
    "cache_write_1h_mtok": ("cache_write_1h", 1),
    "output_reasoning_mtok": ("reasoning", 1),
    "input_audio_mtok": ("input_audio", 1),
    "output_audio_mtok": ("output_audio", 1),
    "requests_kcount": ("request", 1000),
}
# Spans do not count these, and a model that charges for them earns most of its money that way.
MAIN_CHARGES = {"output_image", "output_video", "output_citation", "audio_hours"}
CONTEXTS: dict[str, dict[str, str]] = {
    STANDARD: {},
    "batch": {"processing": "batch"},
    "flex": {"service_tier": "flex"},
    "priority": {"service_tier": "priority"},
}
# The catalogue leaves the prices out both for free models and for those whose price it does not know.
FREE = re.compile(r":free|moderation|free of charge|included in the subscription", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    provider: str  # who bills; Azure's entry may hold OpenAI's prices
    model: str
    prices: tuple[Price, ...]


@cache
def all_prices() -> tuple[Price, ...]:
    return tuple(
        price
        for provider in PROVIDERS.values()
        for model in provider.models
        for price in model_prices(provider.id, model)
    )


@lru_cache(maxsize=4096)
def find(provider: str, model: str) -> Entry | None:
    """Every spelling is tried with one provider before the next provider is."""
    names = spellings(model)
    for provider_id in _candidate_providers(provider, names):
        for name in names:
            found = PROVIDERS[provider_id].find_model(name, all_providers=list(PROVIDERS.values()))
            if found and is_fine_tune(found.id) == is_fine_tune(name):
                return Entry(provider_id, found.id, tuple(model_prices(provider_id, found)))
    return None


def _candidate_providers(provider: str, names: list[str]) -> list[str]:
    serving = providers.serving(provider, names[0])
    candidates = [serving]
    if serving in providers.RESELLERS or not providers.is_certain(serving):
        candidates += providers.in_prefix(names[0])
    if not providers.is_certain(serving):
        bases = [name.removeprefix("ft:") for name in names]
        candidates += [
            maker.id
            for maker in PROVIDERS.values()
            if maker.model_match and any(maker.model_match.is_match(base) for base in bases)
        ]
    return [candidate for candidate in dict.fromkeys(candidates) if candidate in PROVIDERS]


def model_prices(provider: str, model: ModelInfo) -> Iterator[Price]:
    """Asks the catalogue for its rates once for each stretch of time in which they cannot change."""
    for tier, context in CONTEXTS.items():
        variants = [variant for variant in model.price_variants or () if variant.when == context]
        conditions = [*(model.prices if isinstance(model.prices, list) else ()), *variants]
        days, minutes = _boundaries([condition.constraint for condition in conditions])
        for (start, end), (from_minute, to_minute) in product(pairwise(days), pairwise(minutes)):
            moment = start + timedelta(minutes=from_minute)
            if tier == STANDARD or any(v.constraint is None or v.constraint.active(moment) for v in variants):
                stretch = Price(
                    provider=provider,
                    model=model.id,
                    source="catalogue",
                    service_tier=tier,
                    valid_from=start,
                    valid_to=end,
                    from_minute=from_minute,
                    to_minute=to_minute,
                )
                yield from _by_prompt_size(stretch, model, model.get_prices(moment, context))


def _boundaries(
    constraints: list[StartDateConstraint | TimeOfDateConstraint | None],
) -> tuple[list[datetime], list[int]]:
    days, minutes = {BEGINNING, END}, {0, MINUTES_A_DAY}
    for constraint in constraints:
        if isinstance(constraint, StartDateConstraint):
            days.add(datetime.combine(constraint.start_date, time(), UTC))
        elif constraint is not None:
            for edge in (constraint.start_time, constraint.end_time):
                utc = datetime.combine(BEGINNING, edge, edge.tzinfo or UTC).astimezone(UTC)
                minutes.add(utc.hour * 60 + utc.minute)
    return sorted(days), sorted(minutes)


def _by_prompt_size(stretch: Price, model: ModelInfo, listed: ModelPrice) -> Iterator[Price]:
    charges = {key: value for key, value in vars(listed).items() if value is not None}
    if not charges and not FREE.search(f"{model.id} {model.price_comments}"):
        return
    charges = charges or {"input_mtok": Decimal(0), "output_mtok": Decimal(0)}
    omits = tuple(sorted(re.sub(r"_(mtok|kcount)$", "", key) for key in charges if key not in RATE_KEYS))
    supported = "input_mtok" in charges and MAIN_CHARGES.isdisjoint(omits)
    tiered = [value for value in charges.values() if isinstance(value, TieredPrices)]
    for above in sorted({0} | {tier.start for value in tiered for tier in value.tiers}):
        rates = {
            rate_type: (_rate_above(charges[key], above) * factor).quantize(SMALLEST_RATE)
            for key, (rate_type, factor) in RATE_KEYS.items()
            if key in charges
        }
        yield replace(stretch, above_tokens=above, rates=rates, omits=omits, supported=supported)


def _rate_above(price: Decimal | TieredPrices, tokens: int) -> Decimal:
    if isinstance(price, Decimal):
        return price
    return next((tier.price for tier in reversed(price.tiers) if tier.start <= tokens), price.base)
