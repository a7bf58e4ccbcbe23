"""Sends a load to a server on this machine, backing off as an exporter would."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import grpc
import uvloop

from benchmarks.workload.requests import Shape

EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
LONGEST_RUN_SECONDS = 900


@dataclass
class Sent:
    seconds: float = 0
    replies: Counter[int] = field(default_factory=Counter)


def send(bodies: Iterable[bytes], shape: Shape, url: str, headers: dict[str, str]) -> Sent:
    """Returns once every body has been acknowledged."""
    port = urlsplit(url).port
    client = _grpc_client if shape.transport == "grpc" else _http_client
    sent, pending = Sent(), iter(bodies)

    async def run() -> None:
        started = time.monotonic()
        async with asyncio.timeout(LONGEST_RUN_SECONDS), asyncio.TaskGroup() as clients:
            for _ in range(shape.clients):
                clients.create_task(client(pending, shape, port, headers, sent))
        sent.seconds = time.monotonic() - started

    uvloop.run(run())
    return sent


async def _http_client(bodies: Iterator[bytes], shape: Shape, port: int, headers: dict[str, str], sent: Sent) -> None:
    """Written on bare streams: the sender shares the server's cores, and a full client would be what is measured."""
    headers = headers | {"Host": f"127.0.0.1:{port}"}
    headers["Content-Type"] = "application/json" if shape.encoding == "json" else "application/x-protobuf"
    if shape.gzipped:
        headers["Content-Encoding"] = "gzip"
    head = "POST /v1/traces HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for body in bodies:
        while True:
            writer.writelines([f"{head}Content-Length: {len(body)}\r\n\r\n".encode(), body])
            status_line, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().lower().strip().split("\r\n")
            reply_headers = dict(line.split(": ", 1) for line in lines)
            reply = await reader.readexactly(int(reply_headers["content-length"]))
            status = int(status_line.split()[1])
            sent.replies[status] += 1
            if status == 200:
                break
            assert status in (429, 503), (status, reply)
            await asyncio.sleep(int(reply_headers.get("retry-after", 1)))
    writer.close()


async def _grpc_client(bodies: Iterator[bytes], _: Shape, port: int, headers: dict[str, str], sent: Sent) -> None:
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
        export = channel.unary_unary(EXPORT)
        for body in bodies:
            await export(body, metadata=[(name.lower(), value) for name, value in headers.items()])
            sent.replies[200] += 1
