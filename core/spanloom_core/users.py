"""User ids are stored only as keyed hashes, which differ from project to project."""

from __future__ import annotations

from collections.abc import Callable

from blake3 import blake3

from spanloom_core.settings import Settings


def user_hasher(settings: Settings, project: str) -> Callable[[str], str]:
    key = settings.derive_key("user", project)
    return lambda user_id: blake3(user_id.encode(), key=key).hexdigest(length=12)
