"""Dagster's UI has no sign-in and can start a scrub, so a web page must not reach it through a visitor's browser."""

from __future__ import annotations

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

LOCAL_NAMES = ("127.0.0.1", "localhost", "::1")


def local_only(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        allowed = scope["type"] == "lifespan" or _is_own(Headers(scope=scope), scope["path"])
        refusal = PlainTextResponse("Dagster answers only its own pages, at 127.0.0.1 or localhost.", 403)
        await (app if allowed else refusal)(scope, receive, send)

    return guarded


def _is_own(headers: Headers, path: str) -> bool:
    own = f"http://{headers.get('host', '')}"
    from_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    acts = path.startswith(("/graphql", "/report_"))  # a link to any other page is harmless
    return urlsplit(own).hostname in LOCAL_NAMES and headers.get("origin", own) == own and not (from_elsewhere and acts)
