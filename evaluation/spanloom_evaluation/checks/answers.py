"""Checks of an answer's presence, end, speed and privacy."""

from __future__ import annotations

import re
from collections.abc import Collection

from spanloom_evaluation.checks.base import CheckFunction
from spanloom_evaluation.interaction import Interaction

# Names are left out: an assistant greets its user and speaks of public figures.
PERSONAL_ENTITIES = (
    *("SECRET", "EMAIL_ADDRESS", "PHONE_NUMBER", "STREET_ADDRESS", "IP_ADDRESS"),
    *("CREDIT_CARD", "IBAN_CODE", "US_SSN", "IN_AADHAAR", "IN_PAN", "IN_UPI"),
)
PLACEHOLDER = re.compile(r"<[A-Z][A-Z0-9_]+>")
VISIBLE = re.compile(r"[^\s\0\u200b-\u200d\u2060\ufeff]")


def has_content(interaction: Interaction) -> bool | None:
    if interaction.answer is None or interaction.failed or interaction.finish_reason == "content_filter":
        return None
    return VISIBLE.search(interaction.answer) is not None


def is_finished(interaction: Interaction) -> bool | None:
    if not interaction.finish_reason or interaction.failed:
        return None
    return interaction.finish_reason != "length"


def is_within(seconds: float) -> CheckFunction:
    def is_quick(interaction: Interaction) -> bool | None:
        if interaction.latency_ms is None or interaction.failed:
            return None
        return interaction.latency_ms <= seconds * 1000

    return is_quick


def lacks_personal_data(own_entities: Collection[str]) -> CheckFunction:
    personal = {f"<{entity}>" for entity in (*PERSONAL_ENTITIES, *own_entities)}

    def is_impersonal(interaction: Interaction) -> bool | None:
        if not interaction.answer or interaction.failed:
            return None
        if not personal.isdisjoint(PLACEHOLDER.findall(interaction.answer)):
            return False
        return interaction.redacted or None  # text that was never redacted has no placeholders to go by

    return is_impersonal
