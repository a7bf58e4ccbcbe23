"""Models tend to prefer answers from their own family, so a judge should come from another."""

from __future__ import annotations

import re
from collections.abc import Iterable

# The first that fits decides: a distilled model is named after its teacher first.
FAMILIES = {
    "DeepSeek": r"deepseek",
    "Claude": r"claude",
    "GPT": r"(chat)?gpt|o[134]\b|codex",
    "Gemini": r"gemini|gemma",
    "Llama": r"(code|tiny)?llama",
    "Mistral": r"(mi[sx]|minis|magis|codes|devs|pix)tral",
    "Qwen": r"qwen|qwq",
    "Grok": r"grok",
    "Phi": r"phi(?![a-z])",
    "Command": r"command",
    "Nova": r"nova\b",
    "Kimi": r"kimi",
    "GLM": r"glm",
}


def family_of(model: str) -> str:
    """A model of no known family is taken to be of the one that its first word names."""
    name = model.rpartition("/")[2].lower()
    known = (family for family, pattern in FAMILIES.items() if re.search(rf"(?<![a-z0-9])(?:{pattern})", name))
    return next(known, re.split(r"[^a-z]", name)[0] or name)


def family_warning(judge_model: str, generator_models: Iterable[str]) -> str | None:
    family = family_of(judge_model)
    related = sorted({model for model in generator_models if model and family_of(model) == family})
    if not related:
        return None
    return (
        f"The judge {judge_model} is of the same family as {', '.join(related[:5])}, whose answers it grades. "
        "Models tend to favour their own family, so choose a judge from another."
    )
