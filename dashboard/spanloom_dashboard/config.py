"""What the dashboard needs to know, and its way to the API."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlsplit

import httpx

from spanloom.client import TIMEOUT, Client


@dataclass(frozen=True)
class Config:
    api_url: str
    url: str  # where browsers reach the dashboard
    host: str
    port: int
    cookie_secret: str = field(repr=False)  # signs the state of a sign-in that is under way; the same on every replica
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = field(default=None, repr=False)

    @property
    def has_oidc(self) -> bool:
        return bool(self.oidc_issuer and self.oidc_client_id)

    @property
    def cookie_name(self) -> str:
        """Browsers share a host's cookies among its ports, and two platforms may run on one host."""
        return f"spanloom_session_{urlsplit(self.url).port or 0}"

    @cached_property
    def _http(self) -> httpx.Client:
        return httpx.Client(timeout=TIMEOUT, trust_env=False)

    def client(self, token: str) -> Client:
        return Client(self.api_url, token, http=self._http)
