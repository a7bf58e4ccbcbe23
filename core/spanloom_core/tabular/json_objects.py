"""The objects of a JSON Lines file, even if they are indented over several lines, or of a JSON array."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from spanloom_core.errors import InvalidInputError

# Also comments, the fences of a pasted block, and the byte-order marks of files that were joined.
BETWEEN = re.compile(r"(?:[\s,\ufeff]+|(?://|```).*)*+")
START = re.compile(BETWEEN.pattern + r"""(\[)?\s*(?=\{\s*["'}])""")


def holds_objects(text: str) -> bool:
    return bool(START.match(text))


def read_objects(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with the line on which it starts. NaN, which pandas and Python write for a missing value, is null."""
    # Unlike msgspec, this decoder says where a value ends, and shows keys that are repeated.
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=lambda _: None, strict=False)
    text = text.rstrip()
    start = START.match(text)
    is_array = bool(start and start[1])
    end = len(text) - (is_array and text.endswith("]"))
    line, counted, position = 1, 0, start.end() if start else 0
    while position < end:
        line += text.count("\n", counted, position)
        counted = position
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InvalidInputError(f"Line {line}: this is not valid JSON ({error.msg.removesuffix(' at')}).") from None
        except RecursionError:
            raise InvalidInputError(f"Line {line}: the JSON is nested too deeply.") from None
        except ValueError as error:
            raise InvalidInputError(f"Line {line}: {error}.") from None
        if not isinstance(value, dict):
            raise InvalidInputError(f"Line {line}: each record must be a JSON object, in braces.")
        yield line, value
        position = gap.end() if (gap := BETWEEN.match(text, position)) else position
    if is_array and position != len(text) - 1:
        raise InvalidInputError(f"Line {line}: the file ends before its JSON array is closed.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError("an object has the same key twice")
    return value
