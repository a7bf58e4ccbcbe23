"""Labelled text: JSON Lines of `{"text", "spans": [{"start", "end", "type"}]}`, with offsets in characters."""

from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

PERSON = "PERSON"
LOCATION = "LOCATION"
ORGANIZATION = "ORGANIZATION"
OTHER = "OTHER"


class Entity(msgspec.Struct, frozen=True):
    start: int
    end: int
    type: str


class Example(msgspec.Struct, frozen=True):
    text: str
    spans: list[Entity] = []


Piece = tuple[str, str | None]  # a stretch of text, and its entity type if it has one


def read_examples(path: Path) -> list[Example]:
    return msgspec.json.Decoder(Example).decode_lines(path.read_bytes())


def from_pieces(pieces: Iterable[Piece]) -> Example:
    text = ""
    spans = []
    for piece, kind in pieces:
        if kind and piece:
            spans.append(Entity(len(text), len(text) + len(piece), kind))
        text += piece
    return Example(text, spans)


def to_pieces(example: Example) -> list[Piece]:
    pieces: list[Piece] = []
    position = 0
    for span in sorted(example.spans, key=lambda span: span.start):
        pieces += [(example.text[position : span.start], None), (example.text[span.start : span.end], span.type)]
        position = span.end
    return [*pieces, (example.text[position:], None)]


def rewrite(example: Example, change: Callable[[str], str]) -> Example:
    """Changes the text piece by piece, so that the labels follow."""
    return from_pieces((change(text), kind) for text, kind in to_pieces(example))
