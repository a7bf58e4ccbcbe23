"""Text that every store accepts."""

from __future__ import annotations

import re


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and every store half of a surrogate pair. JSON can spell both."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)
