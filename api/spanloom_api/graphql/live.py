"""The last few minutes."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Annotated

import strawberry
from starlette.concurrency import run_in_threadpool

from spanloom_api.graphql.apps import AppRow, Requests
from spanloom_api.graphql.guard import Call, query, subscription
from spanloom_api.graphql.usage import Usage
from spanloom_core.access import Permission
from spanloom_core.queries.live import MAX_MINUTES, live_figures

PAUSE_SECONDS = 2
Minutes = Annotated[int, strawberry.argument(description=f"How far to look back, at most {MAX_MINUTES}.")]


@strawberry.type(description="Traces and calls that started in the last few minutes.")
class Live:
    since: datetime = strawberry.field(description="The window's first instant.")
    as_of: datetime = strawberry.field(description="Everything stored before this is counted.")
    requests: Requests = strawberry.field(description="Of all apps together.")
    usage: Usage = strawberry.field(description="Of all apps together.")
    apps: list[AppRow] = strawberry.field(description="By project and app.")
    minutes: list[AppRow] = strawberry.field(description="By minute, oldest first. Quiet minutes are left out.")


@strawberry.type
class LiveQueries:
    @query(Permission.READ_FIGURES, "Cost, errors and latency right now, with no model run needed.")
    def live(self, call: Call, minutes: Minutes = 5) -> Live:
        return _read(call, minutes)


@strawberry.type
class LiveSubscriptions:
    @subscription(Permission.READ_FIGURES, f"The `live` query, at once and then every {PAUSE_SECONDS} seconds.")
    async def live(self, call: Call, minutes: Minutes = 5) -> AsyncGenerator[Live, None]:
        while True:
            yield await run_in_threadpool(_read, call, minutes)
            await asyncio.sleep(PAUSE_SECONDS)


def _read(call: Call, minutes: int) -> Live:
    found = live_figures(call.stores.warehouse, call.scope, minutes)
    return Live(
        since=found.since,
        as_of=found.as_of,
        requests=Requests.of(found.requests),
        usage=Usage.of(found.usage),
        apps=[AppRow.of(row) for row in found.apps],
        minutes=[AppRow.of(row) for row in found.minutes],
    )
