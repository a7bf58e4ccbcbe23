"""Where documents were retrieved: whether an answer's citations and numbers are in what the model was given."""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import lru_cache

from spanloom_evaluation.checks.numbers import NUMBER, is_spelt_out, readings, values_in
from spanloom_evaluation.interaction import Interaction

LARGEST_COUNT = 10  # up to here an answer counts its own steps and options
LONGEST_CACHED = 20_000
CODE = re.compile(r"`(?:``.*?(?:```|\Z)|[^`\n]*`)", re.DOTALL)
BRACKETED = re.compile(r"[\[【]\^?([^\[\]【】\n]{1,100})[\]】]")
LINK = re.compile(r"http(?:s)?://(?:www\.)?([^\s<>\"')\]#?]+)")
SOURCE_WORD = r"(?:source|document|doc|passage|context|chunk|ref)s?"
POSITIONS = re.compile(rf"(?:{SOURCE_WORD}[ :#]*)?\d{{1,2}}(?:\s*[,;-]\s*\d{{1,2}})*", re.IGNORECASE)
NAMED = re.compile(
    rf"{SOURCE_WORD}: ?(.+)|((?:{SOURCE_WORD}|kb)[-_]?\d[\w-]*|[\w/-]+\.(?:pdf|md|txt|docx?|html?))", re.IGNORECASE
)
LIST_NUMBER = re.compile(r"(?:\A|\n)[ \t#*>(-]*\Z")
NO_CLAIM_BEFORE = frozenset("_[^#:/-")  # a citation, a time, a date, an id or an address
NO_CLAIM_AFTER = frozenset("]:/")


def citations_exist(interaction: Interaction) -> bool | None:
    answer = _prose(interaction)
    if answer is None:
        return None
    names = [link.rstrip(".,;:/*") for link in LINK.findall(answer)] if "://" in answer else []
    if "[" in answer or "【" in answer:
        names += [name for marker in BRACKETED.finditer(answer) for name in _cited(marker, interaction)]
    if not names:
        return True
    given = "\n".join([*interaction.document_ids, *_sources(interaction)]).lower()
    return all(re.search(rf"{re.escape(name.lower())}(?!\d)", given) for name in set(names))


def _cited(marker: re.Match[str], interaction: Interaction) -> list[str]:
    """What must occur in the sources for this to be a true citation. Other brackets give nothing."""
    before, after = marker.string[marker.start() - 1 : marker.start()], marker.string[marker.end() : marker.end() + 1]
    if POSITIONS.fullmatch(marker[1]):
        is_index = (before.isalnum() or before == "_") and after not in ("", ".", ",", "[", "\n")
        positions = [] if is_index or interaction.output_type == "json" else re.findall(r"\d+", marker[1])
        beyond = [n for n in positions if int(n) > len(interaction.documents) and n not in interaction.document_ids]
        return [marker[0]] if beyond else []
    named = NAMED.fullmatch(marker[1])
    if named is None or named[2] in (f"doc{n + 1}" for n in range(len(interaction.documents))):  # as Azure cites
        return []
    return [(named[1] or named[2]).partition(",")[0].strip()]


def numbers_are_supported(interaction: Interaction) -> bool | None:
    answer = _prose(interaction)
    if answer is None:
        return None
    claims = [number for number in NUMBER.finditer(answer) if _is_claim(number)]
    if not claims:
        return True
    sources = _sources(interaction)
    values = sorted(value for text in sources for value in _values(text))
    return all(_is_supported(claim, values, sources) for claim in claims)


def _is_claim(number: re.Match[str]) -> bool:
    digits, text, (start, end) = number[0], number.string, number.span()
    if len(digits) == 1 or (digits.isdigit() and float(digits) <= LARGEST_COUNT):
        return text[start - 1 : start] in ("$", "€", "£") or text[end : end + 1] == "%"
    before, after = text[start - 1 : start], text[end : end + 1]
    if (before.isascii() and before.isalpha()) or before in NO_CLAIM_BEFORE or after in NO_CLAIM_AFTER:
        return False
    if after in (".", ")") and LIST_NUMBER.search(text, max(start - 12, 0), start):
        return False
    return bool(readings(number))  # 1.2.3 has no value


def _is_supported(claim: re.Match[str], values: list[float], sources: list[str]) -> bool:
    for value, margin in readings(claim):
        nearest = bisect_left(values, value - margin * 1.000001)
        if (nearest < len(values) and values[nearest] < value + margin) or is_spelt_out(value, sources):
            return True
    return False


def _prose(interaction: Interaction) -> str | None:
    answer = interaction.answer
    if not (answer and interaction.documents) or interaction.failed:
        return None
    return CODE.sub(" ", answer) if "`" in answer else answer


def _sources(interaction: Interaction) -> list[str]:
    template = interaction.prompt
    for document in interaction.documents:
        template = template.replace(document, " ") if document else template
    return [
        *interaction.documents,
        *(interaction.instructions, interaction.question or "", template),
        *(str(message.get("content", "")) for message in interaction.history),
        *(str(call.result) for call in interaction.tool_calls),
    ]


def _values(text: str) -> list[float]:
    return _remembered_values(text) if len(text) <= LONGEST_CACHED else values_in(text)


_remembered_values = lru_cache(maxsize=4096)(values_in)  # documents and instructions recur
