from datetime import UTC, datetime
from decimal import Decimal

from tests.support.prices import call, price

DEMO = "openai,demo-1,2026-01-01,2,10,0.20,2.50"
TIERED = "provider,model,valid_from,input,output,cache_read,service_tier,above_tokens"


def test_cache_and_reasoning_tokens_are_charged_once(given, costs):
    given(DEMO)
    assert costs(
        call(input=1000, cache_read=800, cache_write=100, output=50),
        call(input=820, cache_read=800, output=50),
        call(input=100, output=340, reasoning=300),
    ) == ["0.00111", "0.0007", "0.0036"]


def test_cache_savings_are_net_of_the_premium_for_writing(stores, project, given):
    given(DEMO)
    [row] = price(stores, project, call(input=1000, cache_read=800, cache_write=100, output=50))
    assert row["cache_savings_usd"] == Decimal("0.00144") - Decimal("0.00005")
    assert (row["priced_as"], row["price_source"]) == ("openai/demo-1", "user")


def test_a_blank_rate_is_that_of_the_kind_it_is_part_of(given, costs):
    given("openai,demo-1,2026-01-01,2,10,,", "openai,demo-2,2026-01-01,2,10,0,3")
    usage = {"input": 1000, "cache_read": 500, "cache_write": 300, "cache_write_1h": 100}
    assert costs(call("demo-1", **usage), call("demo-2", **usage)) == ["0.002", "0.0013"]


def test_each_kind_of_token_can_have_its_own_rate(given, costs):
    header = "provider,model,valid_from,input,output,cache_write,cache_write_1h,reasoning,input_audio,output_audio"
    given("openai,demo-1,2026-01-01,2,10,2.5,4,3,40,80", header=header)
    assert costs(
        call(input=1000, cache_write=300, cache_write_1h=100),
        call(output=1000, reasoning=400),
        call(input=1000, input_audio=900, output=100, output_audio=50),
        call(input=1000, input_audio=900, cache_read=500),
    ) == ["0.0023", "0.0072", "0.0407", "cached_audio"]


def test_what_is_unknown_is_never_free(given, costs):
    given(DEMO)
    assert costs(
        call("unheard-of", input=1000),
        call(input=1000, at=datetime(2025, 12, 31, 23, 59, 59, 999999, tzinfo=UTC)),
        call(),
        call(input=100, cache_read=800),
        call("whisper-1", input=1000),
        call("gemini-2.5-flash-image", "gcp.gemini", input=10, output=1290),
    ) == ["unknown_model", "unknown_model", "no_usage", "inconsistent_usage", *["unsupported_price"] * 2]


def test_a_failed_call_costs_what_it_reported(given, costs):
    given(DEMO)
    assert costs(
        call(failed=True),
        call("unheard-of", failed=True),
        call("sonar", "perplexity", failed=True),
        call(failed=True, input=1000),
    ) == ["0", "0", "0", "0.002"]


def test_a_long_prompt_moves_the_whole_call_to_the_higher_rates(given, costs):
    given("openai,demo-1,2026-01-01,2,10,0.2,,", "openai,demo-1,2026-01-01,4,15,0.4,,200000", header=TIERED)
    assert costs(
        call(input=250_000, output=1000),
        call(input=200_000, output=1000),
        call(input=200_001, output=1000),
        call(input=250_000, cache_read=100_000, output=1000),
        call(input=250_000, output=1000, service_tier="batch"),
    ) == ["1.015", "0.41", "0.815004", "0.655", "0.5075"]


def test_service_tiers_take_the_providers_multiples(given, costs):
    given(DEMO)
    tiers = ("priority", "flex", "batch", "")
    assert costs(*(call(input=1000, service_tier=tier) for tier in tiers)) == ["0.004", "0.001", "0.001", "0.002"]


def test_a_tiers_own_row_outranks_the_multiple_and_follows_long_context(given, costs):
    rows = (
        "acme,demo-1,2026-01-01,2,10,,,",
        "acme,demo-1,2026-01-01,4,15,,,200k",
        "acme,demo-1,2026-01-01,3,12,,Priority,",
    )
    given(*rows, header=TIERED)
    assert costs(
        call(provider="acme", input=1000, service_tier="priority"),
        call(provider="acme", input=250_000, output=1000, service_tier="priority"),
        call(provider="acme", input=1000, service_tier="batch"),
        call(provider="acme", input=1000, service_tier="scale"),
    ) == ["0.003", "1.518", "service_tier", "service_tier"]


def test_a_listed_model_keeps_its_own_multiple_before_the_catalogue_listed_it(given, costs):
    before = datetime(2026, 1, 1, tzinfo=UTC)
    assert costs(
        call("gpt-4o", input=1000, service_tier="priority", at=before),
        call("gpt-4-turbo", input=1000, service_tier="priority", at=before),
    ) == ["0.00425", "service_tier"]
    given("openai,gpt-4o,2025-01-01,2,8,,")
    assert costs(call("gpt-4o", input=1000, service_tier="priority")) == ["0.0034"]


def test_the_largest_counts_and_rates_stay_exact(given, costs):
    given("openai,demo-1,2026-01-01,1000000,0.000000000001,,")
    assert costs(call(input=4_294_967_295, output=1)) == ["4294967295.000000000000000001"]


def test_a_call_joined_from_two_spans_takes_the_plainer_names(stores, project, given):
    given(DEMO)
    price(stores, project, call(provider="", request_model=""))
    [row] = price(stores, project, call(provider="openai", request_model="prod", input=1000), register=False)
    assert row["cost_usd"] == Decimal("0.002")
