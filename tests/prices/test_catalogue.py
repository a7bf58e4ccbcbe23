"""Our SQL against the catalogue's own calculator, in a warehouse whose time zone is not UTC."""

import random
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers
from genai_prices.types import ClauseRegex, TieredPrices

from spanloom_core.prices.book import import_prices
from spanloom_core.prices.catalogue import CONTEXTS
from spanloom_core.prices.publish import ensure_prices
from tests.support.prices import TOKEN_COLUMNS, call, price, render
from tests.support.warehouse import embedded_stores

UNCOUNTED = ("output_image_mtok", "output_video_mtok", "output_citation_mtok", "audio_hours")
THEIR_NAMES = {"reasoning": "output_reasoning"}


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with embedded_stores(tmp_path_factory.mktemp("catalogue"), {"TZ": "Asia/Kolkata"}) as opened:
        opened.warehouse.client.set_client_setting("session_timezone", "Asia/Kolkata")
        ensure_prices(opened)
        yield opened


def names_in(clause):
    for inner in getattr(clause, "or_", None) or getattr(clause, "and_", ()):
        yield from names_in(inner)
    if not isinstance(clause, ClauseRegex):
        yield from (value for value in vars(clause).values() if isinstance(value, str))


def conditions(model):
    return [*(model.prices if isinstance(model.prices, list) else ()), *(model.price_variants or ())]


def moments(model, rng):
    """Random times, and both sides of each moment at which the price changes."""
    times = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=rng.uniform(0, 1200)) for _ in range(3)]
    for constraint in filter(None, (condition.constraint for condition in conditions(model))):
        if hasattr(constraint, "start_date"):
            edges = [datetime.combine(constraint.start_date, time(), UTC)]
        else:
            edges = [
                datetime.combine(day, at) for at in (constraint.start_time, constraint.end_time) for day in times[:3]
            ]
        times += [edge - timedelta(microseconds=early) for edge in edges for early in (0, 1)]
    return times


def random_usages(listed, rng):
    thresholds = {tier.start for rate in vars(listed).values() if isinstance(rate, TieredPrices) for tier in rate.tiers}
    for size in [rng.randint(1, 1_000_000), *(start + over for start in sorted(thresholds) for over in (0, 1))]:
        usage = {"input": size, "output": rng.randint(0, 100_000)}
        if rng.random() < 0.3:
            yield usage | {"input_audio": rng.randint(0, size), "output_audio": rng.randint(0, usage["output"])}
        else:
            written = rng.randint(0, size // 2)
            cache = {"cache_read": rng.randint(0, size // 2), "cache_write": written}
            yield (
                usage
                | cache
                | {"cache_write_1h": rng.randint(0, written), "reasoning": rng.randint(0, usage["output"])}
            )


def samples(provider, model, name, rng):
    for at in moments(model, rng):
        in_force = [v.when for v in model.price_variants or () if not v.constraint or v.constraint.active(at)]
        for tier, context in CONTEXTS.items():
            if tier and context not in in_force:
                continue
            listed = model.get_prices(at, context)
            for usage in random_usages(listed, rng) if listed.input_mtok is not None else ():
                theirs = Usage(**{f"{THEIR_NAMES.get(kind, kind)}_tokens": count for kind, count in usage.items()})
                if any(getattr(listed, key) is not None for key in UNCOUNTED):
                    expected = None
                else:
                    options = {"provider_id": provider.id, "genai_request_timestamp": at, "price_context": context}
                    expected = calc_price(theirs, name, **options).total_price
                yield call(name, provider.id, at, request_model="", service_tier=tier, **usage), expected


@pytest.fixture(scope="module")
def compared(stores):
    rng = random.Random(4)
    cases = []
    for provider in providers:
        for model in provider.models:
            name = next(name for name in [model.id, *names_in(model.match)] if provider.find_model(name) is model)
            cases += samples(provider, model, name, rng)
    return list(zip(price(stores, "default", *(one for one, _ in cases)), (cost for _, cost in cases), strict=True))


def test_every_model_costs_what_the_catalogue_calculates(compared):
    wrong = {
        (row["provider"], row["model"], row["unpriced_reason"])
        for row, expected in compared
        if expected is not None and (row["cost_usd"] is None or abs(row["cost_usd"] - expected) > Decimal("1e-9"))
    }
    assert not wrong
    assert len({(row["provider"], row["model"]) for row, expected in compared if expected is not None}) > 2_000


def test_a_model_that_mainly_charges_for_what_spans_do_not_count_is_flagged(compared):
    flagged = {(row["cost_usd"], row["unpriced_reason"]) for row, expected in compared if expected is None}
    assert flagged == {(None, "unsupported_price")}


def test_tokens_summed_by_price_key_cost_the_same_as_their_calls(stores, compared):
    key = "project, provider, model, request_model, service_tier, price_time, price_prompt_tokens, price_usage"
    sums = ", ".join(f"sum({column}) AS {column}" for column in TOKEN_COLUMNS)
    [row] = stores.warehouse.rows(
        render(
            f"""
            WITH summed AS (
                SELECT {key}, count() AS calls, {sums}, sum(cost_usd) AS by_call
                FROM ({{{{ priced_calls('default.test_calls') }}}})
                GROUP BY {key}
            )
            SELECT countIf(ifNull(cost_usd, -1) != ifNull(by_call, -1)) AS different, max(calls) AS most_calls
            FROM ({{{{ repriced_usage('summed') }}}})
            """
        )
    )
    assert row["different"] == 0
    assert row["most_calls"] > 1


def test_days_and_prices_change_at_midnight_utc_in_any_zone(stores, project):
    assert stores.warehouse.rows("SELECT timezone() AS zone") == [{"zone": "Asia/Kolkata"}]
    file = b"provider,model,valid_from,input,output\nopenai,demo-1,2026-01-01,2,10\nopenai,demo-1,2026-04-01,3,10"
    import_prices(stores, file, author="pat", project=project)
    evening, midnight = datetime(2026, 3, 31, 20, tzinfo=UTC), datetime(2026, 4, 1, tzinfo=UTC)
    rows = price(stores, project, call(at=evening, input=1000), call(at=midnight, input=1000))
    assert [(row["start_time"], row["price_time"], row["cost_usd"]) for row in rows] == [
        (evening, datetime(2026, 3, 31, tzinfo=UTC), Decimal("0.002")),
        (midnight, midnight, Decimal("0.003")),
    ]
