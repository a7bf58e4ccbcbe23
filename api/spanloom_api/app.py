"""The API role: OTLP, GraphQL and probes on one port, and OTLP/gRPC on another."""

from __future__ import annotations

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI

from spanloom_api.graphiql import mount_graphiql
from spanloom_api.graphql.router import mount_graphql
from spanloom_api.health import health_router
from spanloom_api.otlp.grpc import serving_grpc
from spanloom_api.otlp.http import otlp_routes
from spanloom_api.otlp.intake import Intake
from spanloom_core.settings import Settings
from spanloom_core.stores import Stores


def create_app(stores: Stores) -> FastAPI:
    intake = Intake(stores)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with intake.running(), serving_grpc(intake, stores.settings):
            gc.freeze()  # or each full collection would walk the schema and every module, which stalls a query
            yield

    app = FastAPI(lifespan=lifespan, openapi_url=None, routes=list(otlp_routes(intake)))
    mount_graphiql(app)
    mount_graphql(app, stores, intake)
    app.include_router(health_router(stores))
    return app


def serve_api(settings: Settings) -> None:
    uvicorn.run(
        create_app(Stores(settings)),
        host=settings.host,
        port=settings.port,
        log_config=None,
        access_log=False,
        ws_max_size=settings.max_graphql_bytes,
        timeout_keep_alive=120,  # longer than exporters and load balancers keep an idle connection
        timeout_graceful_shutdown=5,
    )
