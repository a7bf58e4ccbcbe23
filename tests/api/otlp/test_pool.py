"""A pool that is not running stands for ingest processes that hang on a store."""

import asyncio
import gc
import weakref

import pytest

from spanloom_api.otlp import pool
from spanloom_api.otlp.exchange import Export, RefusedError
from spanloom_core.settings import Settings


def test_a_request_that_nothing_takes_gets_503(monkeypatch):
    monkeypatch.setattr(pool, "ANSWER_SECONDS", 0.01)
    stalled = pool.IngestPool(Settings(), gaps=None)
    with pytest.raises(RefusedError) as refused:
        asyncio.run(stalled.submit("shop", Export(b"body", "traces", "protobuf")))
    assert (refused.value.status, refused.value.retry_after) == (503, 2)


def test_a_request_whose_sender_gave_up_is_let_go():
    stalled = pool.IngestPool(Settings(), gaps=None)

    async def give_up():
        export = Export(b"body", "traces", "protobuf")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(stalled.submit("shop", export), 0.01)
        return weakref.ref(export)

    held = asyncio.run(give_up())
    gc.collect()
    assert held() is None
