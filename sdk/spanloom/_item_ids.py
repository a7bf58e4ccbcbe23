"""Ids for dataset items that bring none. The platform and the SDK give the same, so that nothing is added twice."""

from __future__ import annotations

import hashlib
import json
from typing import Any

_ENCODER = json.JSONEncoder(sort_keys=True)


class ItemIds:
    """For the items of one file or call, in order.

    An id leaves out the expected output and the tags, so that correcting them changes the item and adds no other.
    """

    def __init__(self) -> None:
        self._seen: dict[str, int] = {}

    def next(self, input: Any, documents: list[str], metadata: dict[str, Any]) -> str:
        text = _ENCODER.encode([input, documents, metadata])
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        count = self._seen[digest] = self._seen.get(digest, 0) + 1
        return digest if count == 1 else f"{digest}-{count}"
