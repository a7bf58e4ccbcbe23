"""Limits on the size of a request and on the time of a query."""

from __future__ import annotations

from functools import cache
from typing import Any

from clickhouse_connect.driver.exceptions import DatabaseError
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from spanloom_core.errors import SpanloomError
from spanloom_core.settings import Settings
from spanloom_core.stores import Stores
from spanloom_core.warehouse.client import Values, Warehouse

PATH = "/graphql"


class QueryTimeoutError(SpanloomError):
    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"The query took longer than {seconds:g} seconds. Ask for a shorter window or fewer groups, or raise "
            "SPANLOOM_QUERY_SECONDS."
        )


class TimedWarehouse(Warehouse):
    """The warehouse itself stops a slow read, so that it does not run on after its caller has been refused."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.warehouse_url, cluster=settings.clickhouse_cluster)
        self._seconds = settings.query_seconds

    def rows(self, sql: str, params: Values = None, settings: Values = None) -> list[dict[str, Any]]:
        try:
            return super().rows(sql, params, {"max_execution_time": self._seconds, **(settings or {})})
        except DatabaseError as error:
            if error.name in ("TIMEOUT_EXCEEDED", "TOO_SLOW"):
                raise QueryTimeoutError(self._seconds) from None
            raise


@cache
def timed(stores: Stores) -> Stores:
    """The same stores, for queries. Mutations are never cut short."""
    limited = Stores(stores.settings)
    limited.control = stores.control
    limited.warehouse = TimedWarehouse(stores.settings)
    return limited


class BodyLimit:
    """Answers 413 to a GraphQL request past the limit. OTLP has a larger one of its own."""

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self._app = app
        self._limited = RequestBodyLimitMiddleware(app, max_bytes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._limited if scope.get("path") == PATH else self._app)(scope, receive, send)
