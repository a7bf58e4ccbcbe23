"""One line for each step of a long command."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def step(title: str) -> Iterator[None]:
    started = time.monotonic()
    print(f"{title}...", end=" ", flush=True)
    try:
        yield
    finally:
        print(f"{time.monotonic() - started:.1f} s", flush=True)
