"""Which platform the SDK talks to, and as whom."""

from __future__ import annotations

import json
import os
import stat
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

DEFAULT_URL = "http://127.0.0.1:4318"
NO_KEY = "Spanloom has no key. Pass key=, set SPANLOOM_KEY, or run from the folder in which `spanloom up` runs."

LocalKey = Literal["ingest_key", "admin_key"]


@dataclass(frozen=True)
class Config:
    url: str  # with no slash at the end
    key: str | None = field(repr=False)  # while there is none, nothing may be sent
    app: str | None = None


@dataclass(frozen=True)
class _Given:
    url: str | None = None
    key: str | None = field(default=None, repr=False)
    app: str | None = None
    folder: Path | None = None  # where `init` ran, as the app may change folder later


_given = _Given()


def configure(url: str | None = None, key: str | None = None, app: str | None = None) -> None:
    """Remember the arguments of `init`. With none, forget them."""
    global _given
    _given = _Given(url, key, app, Path.cwd() if url or key or app else None)


def current_config(url: str | None = None, key: str | None = None, *, local_key: LocalKey = "ingest_key") -> Config:
    """The arguments, else those of `init`, else the environment, else what a local `spanloom up` wrote.

    The file is read on each call that needs it, so the platform may start, or change port, after the app.
    """
    given = _given
    own_url = base_url(given.url or os.environ.get("SPANLOOM_URL"))
    url = base_url(url) or own_url
    if not key and (own_url is None or url == own_url):  # a key that came with an address is for that address
        key = given.key or os.environ.get("SPANLOOM_KEY")
    app = given.app or os.environ.get("SPANLOOM_APP") or os.environ.get("OTEL_SERVICE_NAME") or None
    config = Config(url or DEFAULT_URL, (key or "").strip() or None, app)
    local = {} if url and config.key else _local_connection(given.folder or Path.cwd())
    local_url = base_url(local.get("url"))
    if local_url is None or (url and url.replace("//localhost:", "//127.0.0.1:") != local_url):
        return config
    return replace(config, url=local_url, key=config.key or local.get(local_key))


def metadata_only_is_forced() -> bool:
    return os.environ.get("SPANLOOM_METADATA_ONLY", "").strip().lower() not in ("", "0", "false", "no", "off")


def base_url(url: str | None) -> str | None:
    return (url or "").strip().rstrip("/").removesuffix("/graphql").removesuffix("/v1/traces") or None


def _local_connection(folder: Path) -> dict[str, str]:
    named = os.environ.get("SPANLOOM_DATA_DIR")
    candidates = [folder / Path(named).expanduser()] if named else [p / ".spanloom" for p in (folder, *folder.parents)]
    for data_dir in candidates:
        path = data_dir / "connection.json"
        try:
            if is_private(path.stat()):
                return dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            continue
    return {}


def is_private(status: os.stat_result) -> bool:
    """As `up` writes it. A file that another user planted, or that came with a checkout, must not attract traces."""
    return os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO))
