"""Token counts: read from the providers' usage objects, and brought to one meaning."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spanloom_ingestion.dialects.values import Attributes, as_dict
from spanloom_ingestion.model import Tokens

MAX_TOKENS = 2**32 - 1

# One report of usage: the fields of `Tokens`, `total`, `cache_write_5m`, and these two flags.
Counts = dict[str, int]
INPUT_EXCLUDES_CACHE = "input_excludes_cache"
OUTPUT_EXCLUDES_REASONING = "output_excludes_reasoning"

_PATHS = {
    "input": ("prompt_tokens", "input_tokens", "promptTokens", "inputTokens", "promptTokenCount", "prompt_token_count"),
    "output": (
        *("completion_tokens", "output_tokens", "completionTokens", "outputTokens"),
        *("candidatesTokenCount", "candidates_token_count"),
    ),
    "total": ("total_tokens", "totalTokens", "totalTokenCount", "total_token_count"),
    "cache_read": (
        *("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "prompt_cache_hit_tokens"),
        *("cache_read_input_tokens", "cacheReadInputTokens", "cachedContentTokenCount", "cached_content_token_count"),
        *(f"input_token_details.{tier}cache_read" for tier in ("", "priority_", "flex_")),
    ),
    "cache_write": (
        *("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens"),
        *("cache_creation_input_tokens", "cacheWriteInputTokens", "input_token_details.cache_creation"),
    ),
    **{
        f"cache_write_{life}": tuple(
            f"{parent}.ephemeral_{life}_input_tokens"
            for parent in (
                "cache_creation",
                "input_token_details",
                "prompt_tokens_details.cache_creation_token_details",
            )
        )
        for life in ("5m", "1h")
    },
    "reasoning": (
        *("completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens"),
        *("output_tokens_details.thinking_tokens", "thoughtsTokenCount", "thoughts_token_count"),
        *(f"output_token_details.{tier}reasoning" for tier in ("", "priority_", "flex_")),
    ),
    "input_audio": (
        "prompt_tokens_details.audio_tokens",
        "input_token_details.audio_tokens",
        "input_token_details.audio",
    ),
    "output_audio": (
        "completion_tokens_details.audio_tokens",
        "output_token_details.audio_tokens",
        "output_token_details.audio",
    ),
}
_FIELD_OF_PATH = {path: field for field, paths in _PATHS.items() for path in paths}
COUNT_FIELDS = frozenset(_PATHS)
_TOKEN_FIELDS = [field for field in Tokens.__struct_fields__ if field in COUNT_FIELDS]


def token_count(value: Any) -> int | None:
    """None, "not reported", for anything but a whole number that the warehouse's columns can hold."""
    if type(value) is not int:
        if type(value) not in (str, float):
            return None
        try:
            number = float(value)
        except ValueError:
            return None
        value = int(number) if number.is_integer() else -1
    return value if 0 <= value <= MAX_TOKENS else None


def _leaves(usage: Attributes, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in usage.items():
        if type(value) is not dict:
            yield prefix + key, value
        elif len(prefix) + len(key) < 64:  # no known path is longer
            yield from _leaves(value, f"{prefix}{key}.")


def counts_of(usage: Any) -> Counts:
    """Reads a usage object in the shape of OpenAI, Anthropic, Gemini, Bedrock or LangChain."""
    usage = as_dict(usage)
    counts: Counts = {}
    for path, value in _leaves(usage):
        if (field := _FIELD_OF_PATH.get(path)) and (count := token_count(value)) is not None:
            counts[field] = max(count, counts.get(field, 0))
    # Libraries that borrow Anthropic's names add a total, and the cache to the input. Anthropic itself does neither.
    has_anthropic_names = "cache_read_input_tokens" in usage or "cache_creation_input_tokens" in usage
    if has_anthropic_names and "total" not in counts and "prompt_tokens" not in usage:
        counts[INPUT_EXCLUDES_CACHE] = True
    if "thoughtsTokenCount" in usage or "thoughts_token_count" in usage:
        counts[OUTPUT_EXCLUDES_REASONING] = True
    return counts


def with_hidden_reasoning(counts: Counts) -> Counts:
    """Gemini bills its thinking as output, but some libraries let it show only in the total."""
    unexplained = counts.get("total", 0) - counts.get("input", 0) - counts.get("output", 0)
    is_hidden = unexplained > 0 and unexplained != counts.get("cache_read") and not counts.get("reasoning")
    return counts | {"reasoning": unexplained} if is_hidden and "input" in counts and "output" in counts else counts


def _settle(counts: Counts) -> Tokens:
    """Adds cache to input, and reasoning to output, where the report shows that they were left out."""
    get = counts.get
    tokens = Tokens(
        input=get("input"),
        output=get("output"),
        cache_read=get("cache_read"),
        cache_write=get("cache_write"),
        cache_write_1h=get("cache_write_1h"),
        reasoning=get("reasoning"),
        input_audio=get("input_audio"),
        output_audio=get("output_audio"),
    )
    if by_lifetime := get("cache_write_5m", 0) + get("cache_write_1h", 0):
        tokens.cache_write = token_count(max(by_lifetime, tokens.cache_write or 0))
    sent, received, reasoning = tokens.input or 0, tokens.output or 0, tokens.reasoning or 0
    cached = (tokens.cache_read or 0) + (tokens.cache_write or 0)
    unexplained = get("total", 0) - sent - received

    reasoning_apart = reasoning > received or OUTPUT_EXCLUDES_REASONING in counts
    total_shows_cache = unexplained == cached + reasoning or (unexplained == cached and not reasoning_apart)
    if cached and (cached > sent or total_shows_cache or INPUT_EXCLUDES_CACHE in counts):
        tokens.input, tokens.normalised = token_count(sent + cached), True
        unexplained -= cached
    if reasoning and (reasoning_apart or unexplained == reasoning):
        tokens.output, tokens.normalised = token_count(received + reasoning), True
    return tokens


def _size(tokens: Tokens) -> int:
    return (tokens.input or 0) + (tokens.output or 0)


def tokens_of(reports: list[Counts]) -> Tokens | None:
    """The usage of one call. Of several reports the fullest leads, as libraries drop tokens but do not invent them."""
    tokens = _settle(reports[0])
    for report in reports[1:]:
        other = _settle(report)
        if _size(other) > _size(tokens):
            tokens, other = other, tokens
        for field in _TOKEN_FIELDS:
            if not getattr(tokens, field) and (count := getattr(other, field)) is not None:
                setattr(tokens, field, count)
    return None if tokens.input is None and tokens.output is None else tokens
