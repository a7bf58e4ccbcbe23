"""The spans that Anthropic's SDK makes by itself, beside those of any instrumentor."""

from __future__ import annotations

from spanloom_ingestion.dialects.draft import Dialect, Draft


def _read(draft: Draft) -> None:
    draft.fields["from_provider_sdk"] = True


DIALECT = Dialect(
    fields={
        "service_tier": ("anthropic.response.service_tier",),
        "finish_reason": ("anthropic.message.stop_reason",),
        "cache_write_5m": ("anthropic.usage.cache_creation.ephemeral_5m_input_tokens",),
        "cache_write_1h": ("anthropic.usage.cache_creation.ephemeral_1h_input_tokens",),
    },
    scopes=("com.anthropic.sdk",),
    read=_read,
)
