"""The built-in detectors, other than the name model."""

from __future__ import annotations

from functools import cache

from spanloom_ingestion.redaction.detectors import (
    accounts,
    addresses,
    emails,
    fields,
    inserts,
    ips,
    numbers,
    sentences,
    tables,
    tokens,
)
from spanloom_ingestion.redaction.scanner import Detectors


@cache
def built_in_detectors() -> Detectors:
    """Compiled once, and shared by every policy."""
    modules = (accounts, addresses, emails, fields, inserts, ips, numbers, sentences, tables, tokens)
    return Detectors([detector for module in modules for detector in module.DETECTORS])
