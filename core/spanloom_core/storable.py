"""Text that every store accepts."""

from __future__ import annotations

import re

UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and every store half of a surrogate pair. JSON can spell both."""
    return UNSTORABLE.sub("\ufffd", text)
