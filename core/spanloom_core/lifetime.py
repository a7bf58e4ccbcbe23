"""Ends a child process when its parent ends, however that happens."""

from __future__ import annotations

import os
import signal
import threading
import time

PARENT_VARIABLE = "SPANLOOM_PARENT_PID"
GRACE_SECONDS = 10


def end_with_parent(parent: int | None = None) -> None:
    """Watch `parent`, by default the supervisor that started this process. Without one, do nothing."""
    parent = parent or int(os.environ.pop(PARENT_VARIABLE, 0))
    if parent:
        threading.Thread(target=_watch, args=(parent,), name="parent-watch", daemon=True).start()


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.25)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)
