"""Spans and scores as OTLP requests. Nothing here changes a span, which other processors may hold too."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.trace import Link, Status

from spanloom._export.metadata import is_metadata_event, metadata_of, plain_name
from spanloom._scores import Score

_LEFT_EARLY = ("CancelledError", "GeneratorExit", "KeyboardInterrupt", "SystemExit")


class Encoder:
    def __init__(self, resource: Mapping[str, Any], metadata_only: bool) -> None:
        """`resource` is laid over that of each span, as a provider that was joined has its own."""
        self._overrides = resource
        self._metadata_only = metadata_only
        self._last_resource = (Resource.get_empty(), Resource(resource))

    @property
    def app(self) -> str:
        return str(self._overrides[SERVICE_NAME])

    def spans(self, spans: Iterable[ReadableSpan]) -> bytes:
        return encode_spans([self.outgoing(span) for span in spans]).SerializeToString()

    def scores(self, scores: Iterable[Score]) -> bytes:
        request = ExportLogsServiceRequest()
        logs = request.resource_logs.add(resource={"attributes": self._key_values({SERVICE_NAME: self.app})})
        records = logs.scope_logs.add(scope={"name": "spanloom"}).log_records
        for score in scores:
            attributes = {
                "gen_ai.evaluation.name": score.name,
                "gen_ai.evaluation.score.value": score.value,
                "gen_ai.evaluation.score.label": score.label,
                "gen_ai.evaluation.explanation": score.comment,
                "spanloom.user": score.user,
            }
            records.add(
                event_name="gen_ai.evaluation.result",
                time_unix_nano=score.time_ns,
                trace_id=bytes.fromhex(score.trace_id),
                span_id=bytes.fromhex(score.span_id),
                attributes=self._key_values(attributes),
            )
        return request.SerializeToString()

    def outgoing(self, span: ReadableSpan) -> ReadableSpan:
        """The span as the platform gets it."""
        attributes, status, events = self._attributes(span.attributes), span.status, span.events
        if _was_left_early(span):
            attributes.pop("error.type", None)
            status, events = Status(), [event for event in events if event.name != "exception"]
        if self._metadata_only:
            events = [event for event in events if is_metadata_event(event.name)]
        return ReadableSpan(
            name=plain_name(span.name) if self._metadata_only else _encodable(span.name),
            context=span.context,
            parent=span.parent,
            resource=self._resource(span.resource),
            attributes=attributes,
            events=[Event(_encodable(e.name), self._attributes(e.attributes), e.timestamp) for e in events],
            links=[Link(link.context, self._attributes(link.attributes)) for link in span.links],
            kind=span.kind,
            status=Status(status.status_code, None if self._metadata_only else _encodable(status.description)),
            start_time=span.start_time,
            end_time=span.end_time,
            instrumentation_scope=span.instrumentation_scope,
        )

    def _resource(self, resource: Resource) -> Resource:
        if resource is not self._last_resource[0]:
            self._last_resource = resource, Resource(self._attributes({**resource.attributes, **self._overrides}))
        return self._last_resource[1]

    def _attributes(self, attributes: Mapping[str, Any] | None) -> dict[str, Any]:
        kept = metadata_of(attributes or {}) if self._metadata_only else attributes or {}
        return {_encodable(key): _encodable(value) for key, value in kept.items()}

    def _key_values(self, attributes: Mapping[str, str | float | None]) -> list[KeyValue]:
        return [
            KeyValue(key=key, value=AnyValue(string_value=v) if isinstance(v, str) else AnyValue(double_value=v))
            for key, v in self._attributes(attributes).items()
            if v is not None
        ]


def _was_left_early(span: ReadableSpan) -> bool:
    """Instrumentations call that a failure, and a failed call without usage would count as free, not as unknown."""
    if span.status.is_ok:
        return False
    error_type = str((span.attributes or {}).get("error.type"))
    return span.status.description == "abandoned stream" or error_type.endswith(_LEFT_EARLY)


def _encodable(value: Any) -> Any:
    """Protobuf takes neither half an emoji nor a number of over 64 bits."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, int):
        return value if value.bit_length() < 64 else str(value)
    if isinstance(value, tuple):
        return tuple(map(_encodable, value))
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    return value
