"""MLflow Tracing, which JSON-encodes every value."""

from __future__ import annotations

from spanloom_ingestion.dialects.draft import Dialect, Draft
from spanloom_ingestion.dialects.payloads import read_stream, take_input, take_output
from spanloom_ingestion.dialects.usage import counts_of
from spanloom_ingestion.dialects.values import parse_encoded, parse_json
from spanloom_ingestion.model import Kind

_TYPE = "mlflow.spanType"
_KINDS: dict[str, Kind] = {
    "CHAT_MODEL": "llm",
    "LLM": "llm",
    "EMBEDDING": "embedding",
    "RETRIEVER": "retrieval",
    "TOOL": "tool",
    "AGENT": "agent",
    **dict.fromkeys(("CHAIN", "PARSER", "RERANKER", "MEMORY", "WORKFLOW", "TASK", "GUARDRAIL", "EVALUATOR"), "other"),
}
_USAGE = "mlflow.chat.tokenUsage"


def _read(draft: Draft) -> None:
    attributes = draft.attributes
    attributes |= {key: parse_encoded(value) for key, value in attributes.items()}
    draft.take_kind(_TYPE, _KINDS)
    if counts := counts_of(attributes.get(_USAGE)):
        draft.payload_counts.append(counts)
        del attributes[_USAGE]
    take_input(draft, "mlflow.spanInputs")
    take_output(draft, "mlflow.spanOutputs")
    if draft.kind == "llm" and not draft.payload_counts:
        read_stream(draft, [parse_json(event.attributes.get("mlflow.chunk.value")) for event in draft.events])


DIALECT = Dialect(
    fields={
        "provider": ("mlflow.llm.provider",),
        "model": ("mlflow.llm.model",),
        "user": ("mlflow.trace.user", "safety_identifier"),
        "conversation_id": ("mlflow.trace.session",),
    },
    markers=(_TYPE, _USAGE, "mlflow.spanInputs", "mlflow.spanOutputs"),
    read=_read,
)
