"""Finding out, before anything starts, whether a port can be had."""

from __future__ import annotations

import socket

LOOPBACK = "127.0.0.1"


def claim_port(host: str, port: int = 0) -> int:
    """`port` if it is free, or any free one for 0. Raises OSError otherwise."""
    with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        claimed: int = listener.getsockname()[1]
    return claimed
