"""Probes and metrics, which need no key."""

from __future__ import annotations

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from spanloom_core.control.projects import project_names
from spanloom_core.errors import StoreUnavailableError
from spanloom_core.stores import Stores
from spanloom_core.warehouse.client import Warehouse
from spanloom_ingestion.pipeline.sink import store_failures

PROBE_SECONDS = 5


def health_router(stores: Stores) -> APIRouter:
    router = APIRouter()
    warehouse = Warehouse(stores.settings.warehouse_url, timeout_seconds=PROBE_SECONDS)

    @router.get("/healthz")
    async def alive() -> Response:
        return PlainTextResponse("ok\n")

    @router.get("/readyz")
    def ready() -> Response:
        try:
            with store_failures():
                project_names(stores.control)
                if not stores.settings.kafka_brokers:  # with Kafka, spans are taken while the warehouse is down
                    warehouse.rows("SELECT 1")
        except StoreUnavailableError as error:
            return PlainTextResponse(f"{error}\n", 503)
        return PlainTextResponse("ok\n")

    @router.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return router
