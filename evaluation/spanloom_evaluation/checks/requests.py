"""Whether a prompt asks, in words, for JSON or SQL."""

from __future__ import annotations

import re
from functools import lru_cache

from spanloom_evaluation.interaction import Interaction

# An order at the start of a sentence or clause: "How do I return JSON?" and "Never reply in JSON" are none.
ORDER = (
    r"(?:^\W*|[,:;] |\b(?:and|then|please|always|only|must|should|will|job is to|task is to|can you|could you) )"
    r"(?:respond|reply|answer|return|output|format|give|provide|produce|generate|write|create|convert|translate|turn)s?"
)
FILLER = r"(?! (?:not|no|never|without|about|questions|how|why|that|which|code|script|function|program|from)\b) \S+"
JSON_ORDER = re.compile(
    rf"{ORDER}(?:{FILLER}){{0,7}}? json\b(?! (?:pars|librar|web token|file|api|endpoint))"
    r"|\b(?:response|output|answer|reply) (?:must|should) be(?: \w+){0,3} json\b|^\W*json only\b"
)
SQL_NAMES = r"(?:(?:t-|my|postgre|no)?sql(?:ite)?|postgres)"
SQL_ORDER = re.compile(rf"{ORDER}(?:{FILLER}){{0,8}}? (?!nosql){SQL_NAMES}\b(?! inject)|\btext[- ]to[- ]sql\b")
CONDITIONAL = re.compile(r"\b(?:if|when|whenever|unless|never|do not|don't)\b")
SENTENCE_END = re.compile(r"[.!?]\s|\n")
LONGEST_SENTENCE = 500


def asks_for_json(interaction: Interaction) -> bool:
    return "json" in _formats_asked(interaction)


def asks_for_sql(interaction: Interaction) -> bool:
    return "sql" in _formats_asked(interaction)


def _formats_asked(interaction: Interaction) -> tuple[str, ...]:
    # Retrieved documents in a prompt give no orders.
    asked = interaction.question if interaction.documents else interaction.prompt or interaction.question
    return _formats_in(interaction.instructions) + _formats_in(asked or "")


@lru_cache(maxsize=128)
def _formats_in(text: str) -> tuple[str, ...]:
    text = text.lower()
    orders = (("json", JSON_ORDER), ("sql", SQL_ORDER))
    return tuple(name for name, order in orders if name in text and _gives_order(text, name, order))


def _gives_order(text: str, name: str, order: re.Pattern[str]) -> bool:
    for sentence in SENTENCE_END.split(text):
        if name in sentence and (found := order.search(sentence[:LONGEST_SENTENCE])):
            own_clause = sentence[: found.end()] + sentence[found.end() :].partition(",")[0].partition(" and ")[0]
            if not CONDITIONAL.search(own_clause):
                return True
    return False
