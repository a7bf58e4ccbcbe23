"""Keeps other people's text from being read as Markdown."""

from __future__ import annotations

import re


def plain(text: str) -> str:
    """For labels and messages, which Streamlit always reads as Markdown. Longer text belongs in `st.text`."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
    # Addresses are linked, and :icons: drawn, even when escaped. A word joiner, which cannot be seen, stops that.
    return re.sub(r"\\[:@]|(?i:www)", "\\g<0>\u2060", escaped)
