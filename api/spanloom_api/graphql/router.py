"""Serves the schema over HTTP and WebSocket."""

from __future__ import annotations

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from strawberry.exceptions import ConnectionRejectionError
from strawberry.fastapi import GraphQLRouter
from strawberry.subscriptions import GRAPHQL_TRANSPORT_WS_PROTOCOL

from spanloom_api.credentials import UnauthenticatedError, authenticate
from spanloom_api.graphql.guard import Context
from spanloom_api.graphql.schema import build_schema
from spanloom_core.stores import Stores


class Router(GraphQLRouter[Context, None]):
    async def on_ws_connect(self, context: Context) -> dict[str, object]:
        # A browser cannot set a WebSocket's headers, so the key may come in the first message.
        sent = context.connection_params if isinstance(context.connection_params, dict) else {}
        context.authorization = str(sent.get("Authorization", context.authorization))
        try:
            await run_in_threadpool(authenticate, context.stores, context.authorization)
        except UnauthenticatedError:
            raise ConnectionRejectionError from None
        return {}


def graphql_router(stores: Stores) -> Router:
    def context(connection: HTTPConnection) -> Context:
        authorization = connection.headers.get("Authorization", "")
        if connection.scope["type"] == "http":
            authenticate(stores, authorization)
        return Context(stores, authorization)

    return Router(
        build_schema(),
        path="/graphql",
        context_getter=context,
        graphql_ide=None,  # Strawberry's page loads its scripts from a CDN
        allow_queries_via_get=False,
        subscription_protocols=[GRAPHQL_TRANSPORT_WS_PROTOCOL],
    )
