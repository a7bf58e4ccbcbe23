"""Replaces inline images, audio, other base64 data and embedding vectors by a short marker."""

from __future__ import annotations

import re
from typing import Any

from spanloom_core.text.content import Text
from spanloom_ingestion.dialects.values import MAX_DEPTH, TOO_DEEP, RejectedError, as_text, parse_json

MIN_BASE64_LENGTH = 1024
MIN_VECTOR_LENGTH = 128

# A long run covers a whole block of half its length, so probing each block's start finds it without reading the text.
# Backslashes belong to the run, since JSON may escape its characters.
_PROBE = r"(?s)(?:.{512})*?(?:[A-Za-z0-9+/_\\\r\n-]{512}|[0-9eE.,+\s\\n-]{256})"
_probe_text = re.compile(_PROBE).match
_probe_bytes = re.compile(_PROBE.encode()).match
_find_data_uri = re.compile(b";base64,").search  # faster than `in`

_WRAPPED = r"(?:[A-Za-z0-9+/]{60,76}+(?:\r?\n|\\n))"  # as MIME breaks its lines
_DATA_URI = re.compile(
    rf"data:([\w.+/-]{{0,100}})(?:;[\w=.-]{{1,100}}){{0,4}};base64,{_WRAPPED}*+[\w+/%-]++=*", re.ASCII
)
_BASE64 = re.compile(
    rf"(?<![\w+/-])(?:[\w+/-]{{{MIN_BASE64_LENGTH},}}+|{_WRAPPED}{{16,}}+[A-Za-z0-9+/]*+)=*",
    re.ASCII,
)
_VECTOR = re.compile(rf"\[(?:\s*+-?\d(?:\.\d++)?(?:[eE][+-]?\d++)?\s*+,){{{MIN_VECTOR_LENGTH - 1},}}+[\d\seE.+-]++\]")
_CHARACTER_CLASSES = [re.compile(pattern) for pattern in ("[A-Z]", "[a-z]", "[0-9+/]")]
_DATA_KEYS = frozenset({"data", "b64_json", "bytes", "base64", "file_data"})
_VECTOR_KEYS = frozenset({"embedding", "vector"})


def may_hold_media(body: bytes) -> bool:
    """A quick look at a whole request, which spares most spans the search."""
    return bool(_find_data_uri(body) or _probe_bytes(body))


def vector_marker(vector: Any) -> str:
    if type(vector) is str and vector.startswith("[vector"):
        return vector
    vector = parse_json(vector)
    return f"[vector: {len(vector)} numbers]" if type(vector) is list else "[vector]"


def is_vector(items: list[Any]) -> bool:
    """Embeddings are long and their numbers small, unlike a tool's list of prices or ids."""
    return (
        len(items) >= MIN_VECTOR_LENGTH
        and all(type(item) in (float, int) and -10 < item < 10 for item in items)
        and any(type(item) is float for item in items)
    )


def strip_media(text: Text) -> None:
    for field in Text.__struct_fields__:
        if field != "resource" and (value := getattr(text, field)) is not None:
            setattr(text, field, without_media(value))


def without_media(value: Any, key: str = "", depth: int = 0) -> Any:
    if depth > 2 * MAX_DEPTH:  # JSON in a string in JSON counts as a whole
        raise RejectedError(TOO_DEEP)
    if type(value) is str:
        return _text_without_media(value, key, depth)
    if type(value) is dict:
        return {name: without_media(item, name, depth + 1) for name, item in value.items()}
    if type(value) is list:
        if is_vector(value) or (key in _VECTOR_KEYS and value and type(value[0]) is float):
            return vector_marker(value)
        return [without_media(item, "", depth + 1) for item in value]
    return value


def _text_without_media(text: str, key: str, depth: int) -> str:
    if ";base64," not in text and not _probe_text(text):
        return text
    parsed = parse_json(text)
    if parsed is not text:  # so that JSON stays JSON
        stripped = without_media(parsed, key, depth + 1)
        return text if stripped == parsed else as_text(stripped)

    def base64_marker(match: re.Match[str]) -> str:
        # A gene, a hex dump or a row of dashes is text.
        if key in _DATA_KEYS or all(pattern.search(match[0]) for pattern in _CHARACTER_CLASSES):
            return f"[base64 data: {len(match[0]) * 3 // 4} bytes]"
        return match[0]

    text = _DATA_URI.sub(lambda match: f"[{match[1] or 'base64 data'}: {len(match[0]) * 3 // 4} bytes]", text)
    text = _BASE64.sub(base64_marker, text)
    return _VECTOR.sub(
        lambda match: f"[vector: {match[0].count(',') + 1} numbers]" if "." in match[0] else match[0], text
    )
