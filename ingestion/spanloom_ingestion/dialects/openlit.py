"""OpenLIT, whose attributes are the GenAI conventions' but whose token counts need care."""

from __future__ import annotations

from spanloom_ingestion.dialects.draft import Dialect, Draft
from spanloom_ingestion.dialects.genai import OPERATION, OPERATIONS
from spanloom_ingestion.dialects.usage import INPUT_EXCLUDES_CACHE


def _read(draft: Draft) -> None:
    library = draft.scope.removeprefix("openlit.instrumentation.").partition(".")[0]
    # A failed call may have no attributes at all, only its name: the operation, then the model.
    operation, _, model = draft.name.partition(" ")
    if draft.kind is None and OPERATION not in draft.attributes and operation in ("chat", "embeddings"):
        draft.kind = OPERATIONS[operation]
        draft.offer("request_model", model)
        draft.offer("provider", library)
    if library == "anthropic" and draft.counts:
        draft.counts[INPUT_EXCLUDES_CACHE] = True
    # For a stream without usage it counts tokens itself. Only the missing cache counts give that away.
    is_chat_stream = draft.attributes.get("gen_ai.request.stream") is True
    is_chat_stream &= draft.attributes.get("openai.api.type") == "chat_completions"
    if library == "openai" and is_chat_stream and "cache_read" not in draft.counts:
        draft.attributes |= {f"openlit.estimated_{field}_tokens": count for field, count in draft.counts.items()}
        draft.counts = {}


DIALECT = Dialect(scopes=("openlit.",), read=_read)
