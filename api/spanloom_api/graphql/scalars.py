"""Scalars that GraphQL lacks."""

from __future__ import annotations

from typing import NewType

import strawberry

BigInt = NewType("BigInt", int)

SCALARS = {
    BigInt: strawberry.scalar(
        name="BigInt",
        description="An integer that may not fit in 32 bits, written as a JSON number.",
        serialize=int,
        parse_value=int,
    ),
}
