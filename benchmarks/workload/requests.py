"""Turns simulated traces into request bodies of a given shape."""

from __future__ import annotations

import gzip
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pydoc_data.topics import topics

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from benchmarks.workload.dialects import DIALECTS, GenAI, key_values
from benchmarks.workload.simulation import SECOND, Workload
from tests.support.otlp import encode


@dataclass(frozen=True)
class Shape:
    dialect: str = "genai"
    unique_text: bool = False
    encoding: str = "protobuf"
    transport: str = "http"
    gzipped: bool = False
    spans_per_request: int = 512
    clients: int = 8
    extra_prompt_bytes: int = 0


@dataclass
class Load:
    shape: Shape
    bodies: list[bytes]
    span_counts: list[int]
    totals: Counter[str]  # with `bytes`, the size of the same requests as plain protobuf


def make_load(shape: Shape, spans: int, seed: int = 1, days: float = 1) -> Load:
    dialect = DIALECTS[shape.dialect]()
    workload = Workload("\n".join(topics[name] for name in sorted(topics)), seed, dialect, shape.unique_text)
    workload.extra_prompt_bytes = shape.extra_prompt_bytes
    window = int(days * 86_400 * SECOND)
    first = time.time_ns() - 60 * SECOND - window
    made: list[tuple[str, Span]] = []
    while len(made) < spans:
        app, trace = workload.trace(first + window * len(made) // spans, changed=len(made) >= spans / 2)
        made += [(app, span) for span in trace]

    load = Load(shape, [], [], workload.totals)
    for start in range(0, len(made), shape.spans_per_request):
        batch = made[start : start + shape.spans_per_request]
        request = _request(batch, dialect)
        body = encode(request, shape.encoding)
        load.bodies.append(gzip.compress(body, 6) if shape.gzipped else body)
        load.span_counts.append(len(batch))
        load.totals["bytes"] += request.ByteSize()
    return load


def _request(batch: list[tuple[str, Span]], dialect: GenAI) -> ExportTraceServiceRequest:
    by_app: dict[str, list[Span]] = defaultdict(list)
    for app, span in batch:
        by_app[app].append(span)
    request = ExportTraceServiceRequest()
    for app, spans in by_app.items():
        group = request.resource_spans.add()
        group.resource.attributes.extend(key_values(dialect.resource(app)))
        group.scope_spans.add(spans=spans).scope.name = "workload"
    return request
