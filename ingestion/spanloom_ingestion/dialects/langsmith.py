"""The OpenTelemetry export of LangSmith. `genai` reads its messages, in `gen_ai.prompt` and `gen_ai.completion`."""

from __future__ import annotations

import re

from spanloom_ingestion.dialects.draft import Dialect, Draft
from spanloom_ingestion.dialects.usage import counts_of
from spanloom_ingestion.dialects.values import as_text, parse_json
from spanloom_ingestion.model import Kind

# Its `gen_ai.operation.name` calls a prompt template a chat, and a retriever an embedding.
_KIND = "langsmith.span.kind"
_KINDS: dict[str, Kind] = {
    "llm": "llm",
    "embedding": "embedding",
    "retriever": "retrieval",
    "tool": "tool",
    **dict.fromkeys(("chain", "prompt", "parser"), "other"),
}
_KINDS |= {name.upper(): kind for name, kind in _KINDS.items()}
_USAGE = "langsmith.metadata.usage_metadata"
_ERROR_REPR = re.compile(r"[A-Z][A-Za-z]{0,80}(?:Error|Exception)(?=\()")


def _read(draft: Draft) -> None:
    draft.take_kind(_KIND, _KINDS)
    if draft.is_model_call and (counts := counts_of(parse_json(draft.attributes.get(_USAGE)))):
        draft.payload_counts.append(counts)
        del draft.attributes[_USAGE]
    for event in draft.events:
        # Every exception has the type Exception; the real one starts the message.
        if event.name == "exception" and (
            match := _ERROR_REPR.match(as_text(event.attributes.get("exception.message")))
        ):
            draft.offer("error_type", match[0])


DIALECT = Dialect(
    fields={
        "provider": ("langsmith.metadata.ls_provider",),
        "request_model": ("langsmith.metadata.ls_model_name",),
        "tags": ("langsmith.span.tags",),
    },
    markers=(_KIND,),
    read=_read,
)
