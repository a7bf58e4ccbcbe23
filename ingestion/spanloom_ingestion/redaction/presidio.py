"""What comes from Presidio: its validators, and the NLP engine that a project can plug in."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import entry_points
from typing import NamedTuple

from spanloom_ingestion.redaction.entities import PolicyError

NLP_ENTITIES = ("PERSON", "LOCATION", "ORGANIZATION", "NRP")
_NLP_PIECE = 50_000  # characters; spaCy needs about 10 KB of memory for each


class Validators(NamedTuple):
    card: Callable[[str], bool]
    iban: Callable[[str], bool | None]
    aadhaar: Callable[[str], bool]
    not_ssn: Callable[[str], bool]
    not_ip: Callable[[str], bool]


@cache
def validators() -> Validators:
    """Its email validator is left out: it downloads a list of domain suffixes, and turns down internal domains."""
    from presidio_analyzer import predefined_recognizers as recognizers

    return Validators(
        card=recognizers.CreditCardRecognizer().validate_result,
        iban=recognizers.IbanRecognizer().validate_result,
        aadhaar=recognizers.InAadhaarRecognizer().validate_result,
        not_ssn=recognizers.UsSsnRecognizer().invalidate_result,
        not_ip=recognizers.IpRecognizer().invalidate_result,
    )


class NlpEngine:
    """Presidio's spaCy engine over an installed pipeline."""

    def __init__(self, name: str) -> None:
        # Presidio would download an unknown name or open it as a path, and spaCy would import any package.
        installed = entry_points(group="spacy_models")
        if name not in installed.names:
            choices = ", ".join(sorted(installed.names)) or "none"
            raise PolicyError(f"NLP engine {name!r} is not an installed spaCy pipeline (installed: {choices})")
        from presidio_analyzer.nlp_engine import SpacyNlpEngine

        try:
            pipeline = installed[name].load().load()
        except Exception as error:
            raise PolicyError(f"NLP engine {name!r} cannot be loaded: {error}") from error
        self.version = f"{name} {pipeline.meta['version']}"
        self._engine = SpacyNlpEngine()
        self._engine.nlp = {"any": pipeline}  # type: ignore[assignment]

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Start and end in characters, and the entity type."""
        start = 0
        while start < len(text):
            end = start + _NLP_PIECE
            if end < len(text):
                end = max(text.rfind(mark, end - 1000, end) for mark in ".\n") + 1 or end
            for entity in self._engine.process_text(text[start:end], "any").entities:
                yield start + entity.start_char, start + entity.end_char, entity.label_
            start = end


@cache
def nlp_engine(name: str) -> NlpEngine:
    """Projects that name the same pipeline share it."""
    return NlpEngine(name)
