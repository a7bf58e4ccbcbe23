"""The last good copy of a prompt, for a process that starts while the platform is away. Any fault here is ignored."""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from pathlib import Path

from spanloom._config import is_private
from spanloom._quiet import silently


def read_copy(identity: object) -> str | None:
    with silently(), _path(identity).open(encoding="ascii") as file:
        checksum, _, text = file.read().partition("\n")
        if is_private(os.fstat(file.fileno())) and checksum == _digest([identity, text]):
            return text
    return None


def write_copy(identity: object, text: str) -> None:
    """Readers see the old file or the new one, whole. Only its owner can read it."""
    with silently():
        path = _path(identity)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=path.parent, suffix=".draft")
        try:
            with os.fdopen(handle, "w", encoding="ascii") as file:
                file.write(f"{_digest([identity, text])}\n{text}")
                file.flush()
                os.fsync(file.fileno())
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)


def _path(identity: object) -> Path:
    """The identity holds the key, so only its hash is written."""
    own = os.environ.get("SPANLOOM_CACHE_DIR")
    folder = Path(own) if own else Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "spanloom"
    return folder.expanduser() / "prompts" / _digest(identity)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
