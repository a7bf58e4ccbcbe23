"""API keys. Only a hash is stored; a key has 256 random bits, so a fast hash is enough."""

from __future__ import annotations

import hashlib
import itertools
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Engine, Row, select

from spanloom_core.access import Principal, Role
from spanloom_core.control.database import insert_missing
from spanloom_core.control.tables import keys, now
from spanloom_core.errors import InvalidInputError
from spanloom_core.settings import Settings

KEY_PREFIX = "slk_"


@dataclass(frozen=True)
class Key:
    id: str
    name: str
    project: str | None  # None: every project
    role: Role
    created_at: datetime
    expires_at: datetime | None

    @property
    def is_valid(self) -> bool:
        return self.expires_at is None or self.expires_at > now()

    @property
    def principal(self) -> Principal:
        return Principal(f"{self.name} (key {self.id})", {self.project: self.role})


def create_key(control: Engine, name: str, project: str | None, role: Role) -> tuple[Key, str]:
    """The key's record and the secret itself, which cannot be had again."""
    if role is Role.INGEST and project is None:
        raise InvalidInputError("An ingest key needs a project to write to.")
    secret = KEY_PREFIX + secrets.token_hex(32)
    return _register(control, secret, name, project, role), secret


def own_key(control: Engine, settings: Settings, name: str, project: str | None, role: Role) -> str:
    """A key that the platform makes for itself. It stays the same from start to start, until it is revoked."""
    for generation in itertools.count():
        secret = KEY_PREFIX + settings.derive_key("own key", name, project or "", role.value, str(generation)).hex()
        if _register(control, secret, name, project, role).expires_at is None:
            break
    return secret


def find_key(control: Engine, secret: str) -> Key | None:
    """The key that `secret` belongs to, if it is still valid."""
    with control.connect() as connection:
        row = connection.execute(select(keys).filter_by(hash=_hash(secret))).one_or_none()
    return key if row and (key := key_from(row)).is_valid else None


def key_from(row: Row[Any]) -> Key:
    return Key(row.id, row.name, row.project, Role(row.role), row.created_at, row.expires_at)


def _register(control: Engine, secret: str, name: str, project: str | None, role: Role) -> Key:
    digest = _hash(secret)
    with control.begin() as connection:
        values = {"id": digest[:12], "hash": digest, "name": name, "project": project, "role": role.value}
        insert_missing(connection, keys, values)
        return key_from(connection.execute(select(keys).filter_by(hash=digest)).one())


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
