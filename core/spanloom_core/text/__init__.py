"""Redacted text, stored by hash in compressed packs."""
