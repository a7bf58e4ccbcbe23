"""Trace ids as people give them."""

from __future__ import annotations

import re

from spanloom_core.errors import InvalidInputError

TRACE_ID = re.compile(r"[0-9a-fA-F]{32}")


def check_trace_id(text: str) -> str:
    """As it is stored: in lower case, without dashes."""
    trace_id = text.strip().lower().replace("-", "")
    if not TRACE_ID.fullmatch(trace_id):
        raise InvalidInputError("A trace id has 32 hexadecimal digits.")
    return trace_id
