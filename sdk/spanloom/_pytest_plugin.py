"""Loaded by pytest through an entry point."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from spanloom.testing import Captured


@pytest.fixture
def spanloom_spans() -> Iterator[Captured]:
    """The spans, scores and dataset items that the test records. None of them is sent."""
    from spanloom.testing import capture_spans

    with capture_spans() as captured:
        yield captured
