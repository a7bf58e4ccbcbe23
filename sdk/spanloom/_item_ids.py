"""Ids for dataset items that bring none. The platform and the SDK give the same, so that nothing is added twice."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from typing import Any


class ItemIds:
    """For the items of one file or call, in order.

    An id leaves out the expected output and the tags, so that correcting them changes the item and adds no other.
    """

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def next(self, input: Any, documents: list[str], metadata: dict[str, Any]) -> str:
        text = json.dumps([input, documents, metadata], sort_keys=True)
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        self._seen[digest] += 1
        return digest if self._seen[digest] == 1 else f"{digest}-{self._seen[digest]}"
