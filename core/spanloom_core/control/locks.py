"""Locks that hold across every process of an installation, and end with the process that took them."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock
from sqlalchemy import func, select

from spanloom_core.stores import Stores


@contextmanager
def exclusively(stores: Stores, name: str) -> Iterator[None]:
    """Waits for its turn."""
    if stores.control.dialect.name == "postgresql":
        with stores.control.begin() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))
            yield
    else:
        with FileLock(stores.settings.make_data_dir() / "locks" / name):
            yield
