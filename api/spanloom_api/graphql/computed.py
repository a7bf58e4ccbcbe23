"""Fields that are worked out only when asked for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import strawberry


def computed(description: str) -> Callable[[Callable[..., Any]], Any]:
    """`strawberry.field` as a decorator, in which role it has no type of its own."""
    return lambda resolver: strawberry.field(resolver, description=description)
