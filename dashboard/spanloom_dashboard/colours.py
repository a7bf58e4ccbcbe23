"""The colours, chosen to be legible on light and on dark."""

from __future__ import annotations

from collections.abc import Sequence

ACCENT = "#4f63d2"
ACCENT_ON_DARK = "#6b7ff0"
BAD = "#e5484d"
GREY = "#8b8f9c"
SERIES = ("#5b6fe0", "#1fa99a", "#f0a030", "#b565d9", "#3fa7e8", "#e8739f", "#8aab3a", "#b07d56")
BY_KIND = dict(zip(("LLM", "RETRIEVAL", "TOOL", "AGENT", "EMBEDDING"), SERIES, strict=False)) | {"OTHER": GREY}


def series_colours(ranked: Sequence[str]) -> dict[str, str]:
    """For as many of the first names as there are colours. Given out by name, so that a change of rank keeps them."""
    return dict(zip(sorted(ranked[: len(SERIES)]), SERIES, strict=False))
