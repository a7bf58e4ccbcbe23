"""Invented text and personal data."""

from __future__ import annotations

import random
import re
from collections import defaultdict

GIVEN = ["Maria", "James", "Priya", "Chen", "Amara", "Lukas", "Sofia", "Omar", "Hannah", "Diego", "Yuki", "Noah"]
FAMILY = ["Garcia", "Smith", "Sharma", "Wang", "Okafor", "Weber", "Rossi", "Haddad", "Novak", "Silva", "Sato"]
PLACES = ["Mumbai", "Berlin", "Chicago", "Lagos", "Toronto", "Osaka", "Madrid", "Sydney", "Denver", "Pune"]
MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]


class Prose:
    """English-looking text: a word-level Markov chain with names, numbers and dates."""

    def __init__(self, source: str, rng: random.Random) -> None:
        self.rng = rng
        self.after_two: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.after_one: dict[str, list[str]] = defaultdict(list)
        flat = " ".join(re.sub(r'["“”*`()]', "", source).replace("\u2019", "'").split())
        for sentence in dict.fromkeys(re.split(r"(?<=[.!?]) ", flat)):
            words = sentence.split()
            plain = all(re.fullmatch(r"[^\W_]+(?:['-][^\W_]+)*[,;:.!?]?", w) for w in words)
            if plain and 5 <= len(words) <= 60 and sentence[0].isupper():
                padded = ["", "", *words, ""]
                for a, b, c in zip(padded, padded[1:], padded[2:], strict=False):
                    self.after_two[a, b].append(c)
                    self.after_one[b].append(c)
        if len(self.after_one) < 200:
            raise ValueError("the source text holds too little plain prose")

    def detail(self) -> str:
        pick, number = self.rng.choice, self.rng.randint
        match number(0, 5):
            case 0:
                return f"on {pick(MONTHS)} {number(1, 28)}, {number(2019, 2026)}"
            case 1:
                return f"since {number(2019, 2026)}-{number(1, 12):02}-{number(1, 28):02}"
            case 2:
                return f"for ${number(100, 900_000) / 100:,.2f}"
            case 3:
                return f"under order {number(10_000, 9_999_999)}"
            case 4:
                return f"within {number(2, 90)} days in {pick(PLACES)}"
            case _:
                return f"according to {pick(GIVEN)} {pick(FAMILY)}"

    def sentence(self) -> str:
        draw = self.rng.random
        words: list[str] = []
        a = b = ""
        while len(words) < 45:
            options = self.after_two.get((a, b))
            if not options or draw() < 0.25:  # wander, so that few sentences are copies
                options = self.after_one[b]
            a, b = b, options[int(draw() * len(options))]
            if not b:
                break
            words.append(b)
        body = " ".join(words).rstrip(",;:.!?")
        return f"{body} {self.detail()}." if draw() < 0.25 else f"{body}."

    def text(self, size: float) -> str:
        """Whole sentences, about `size` characters."""
        parts = [self.sentence()]
        length = len(parts[0])
        while length < size - 60:
            parts.append(self.sentence())
            length += len(parts[-1]) + 1
        return " ".join(parts)

    def question(self) -> str:
        return f"{self.text(self.rng.uniform(80, 320))[:-1]} {self.detail()}?"


def invent_pii(rng: random.Random) -> tuple[str, str]:
    """A kind and a value: reserved email domains, fictional phones, Luhn-valid cards."""
    kind = rng.choice(["email", "phone", "card"])
    if kind == "email":
        name = f"{rng.choice(GIVEN)}.{rng.choice(FAMILY)}{rng.randrange(10_000)}".lower()
        return kind, f"{name}@example.{rng.choice(['com', 'org', 'net'])}"
    if kind == "phone":
        layout = rng.choice(["+1 {} 555 01{:02}", "({}) 555-01{:02}", "{}-555-01{:02}"])
        area = rng.choice([202, 206, 212, 303, 305, 312, 404, 415, 503, 512, 617, 702])
        return kind, layout.format(area, rng.randrange(100))
    digits = rng.choice(["41", "45", "51", "55"]) + f"{rng.randrange(10**13):013}"
    total = sum(sum(divmod(int(d) * (2 - i % 2), 10)) for i, d in enumerate(digits))
    digits += str(-total % 10)
    return kind, rng.choice(["", " ", "-"]).join(digits[i : i + 4] for i in range(0, 16, 4))
