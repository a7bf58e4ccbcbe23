"""Makes labelled text from templates, and varies real labelled text."""

import random
import re
from collections.abc import Callable

from faker import Faker

from training import pools
from training.examples import LOCATION, ORGANIZATION, OTHER, PERSON, Example, Piece, from_pieces, rewrite, to_pieces

TEMPLATES = [line for line in (pools.PHRASES / "templates.txt").read_text().splitlines() if not line.startswith("# ")]
CHOICE = re.compile(r"(?<!\\)\(([^()]*~[^()]*)\)")
SLOT = re.compile(r"\{(\w+)(?::(\w+))?\}")
ESCAPES = {"n": "\n", "t": "\t"}
PARTICLES = pools.WORDS["particles"]
PREFIXES = ["al-", "El-", "O\u2019", "O'", "D'", "Mc"]
EVERYDAY_GIVEN = pools.WORDS["everyday_given"]
EAST_ASIAN_FAMILY = pools.WORDS["east_asian_family"]
SYLLABLES = pools.WORDS["syllables"]
GIVEN_LIKE_PRODUCTS = pools.WORDS["given_like_products"]
FAMILY_LIKE_PRODUCTS = pools.WORDS["family_like_products"]
PLACEHOLDERS = ["<EMAIL_ADDRESS>", "<PHONE_NUMBER>", "<STREET_ADDRESS>", "<CREDIT_CARD>"]
MODEL_WORDS = pools.WORDS["model_words"]
DAYS = pools.WORDS["days"]
FAMILY_FIRST = ("CJK", "HANGUL")


class Synthesiser:
    def __init__(self, seed: int, ordinary_words: list[str], known_places: list[str], famous: list[str]) -> None:
        self.random = random.Random(seed)
        self.faker = Faker()
        self.faker.seed_instance(seed)
        self.cultures = pools.cultures()
        self.latin = [culture for culture in self.cultures if culture.script == "LATIN"]
        self.places = pools.places()
        self.famous = famous
        self.known_places = known_places
        self.ordinary_words = ordinary_words
        names = {name.lower() for culture in self.latin for name in culture.given + culture.family}
        self.namelike_words = [word for word in ordinary_words if word in names]
        self.foreign_words = pools.foreign_words()
        pick = self.random.choice
        self.slots: dict[str, tuple[Callable[[], str], str | None]] = {
            "person": (lambda: self.full_name() if self.chance(0.65) else pick(self.culture().given), PERSON),
            "given": (lambda: pick(self.culture().given), PERSON),
            "family": (self.family_name, PERSON),
            "named": (lambda: self.full_name("LATIN") if self.chance(0.5) else self.family_name(), PERSON),
            "place": (self.place, LOCATION),
            "company": (self.company, ORGANIZATION),
            "product": (self.product, OTHER),
            "product_lower": (lambda: pick(pools.PRODUCTS).lower(), OTHER),
            "assistant": (lambda: pick(pools.ASSISTANTS), OTHER),
            "thing": (self.thing, None),
            "model": (self.model_name, OTHER),
            "word": (self.word, None),
            "Word": (lambda: self.word().capitalize(), None),
            "identifier": (self.identifier, None),
            "job": (self.faker.job, None),
            "month": (self.faker.month_name, None),
            "day": (lambda: pick(DAYS), None),
            "number": (lambda: str(self.random.randrange(10 ** self.random.randint(1, 5))), None),
            "version": (lambda: pick(["2", "3", "4", "3.5", "4.5", "2.0", "v1", "5.1.2"]), None),
            "redacted": (lambda: pick(PLACEHOLDERS), None),
        }

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def culture(self, script: str | None = None) -> pools.Culture:
        if script:
            return self.random.choice([culture for culture in self.cultures if culture.script == script.upper()])
        return self.random.choice(self.latin if self.chance(0.6) else self.cultures)

    def spliced(self, names: list[str]) -> str:
        """A word that is in no lexicon, but begins and ends as these do."""
        first, second = self.random.choices(names, k=2)
        return first[: len(first) // 2 + 1] + second[len(second) // 2 :].lower()

    def family_name(self) -> str:
        pick, names = self.random.choice, self.culture("LATIN").family
        unusual = [self.spliced(names), self.spliced(names), pick(self.famous).split()[-1], self.faker.last_name()]
        return pick(unusual) if self.chance(0.5) else pick(names)

    def full_name(self, script: str | None = None) -> str:
        pick, culture = self.random.choice, self.culture(script)
        given, family = pick(culture.given), pick(culture.family)
        if culture.script in FAMILY_FIRST:
            return family + pick(["", "", "", " "]) + given
        if culture.script != "LATIN":
            return pick([f"{given} {family}"] * 3 + [f"{family} {given}", f"{given} {pick(culture.given)} {family}"])
        initial = pick(culture.given)[0]
        unusual = [
            f"{given} {initial}. {family}",
            f"{given} {initial} {family}",
            f"{initial}. {family}",
            f"{initial}.{pick(['', ' '])}{given[0]}. {family}",
            f"{given} {pick(culture.given)} {family}",
            f"{given} {pick(culture.family)}{pick(' -')}{family}",
            f"{given}-{pick(culture.given)} {family}",
            f"{given} {pick(PARTICLES)} {family}",
            f"{given} {pick(PREFIXES)}{family}",
            f"{family} {given}",
            f"{pick(EAST_ASIAN_FAMILY)} {pick(SYLLABLES)}{pick(['', '-', ' '])}{pick(SYLLABLES).lower()}".title(),
            *[f"{given} {self.family_name()}", f"{self.spliced(culture.given)} {self.family_name()}"] * 2,
            *[f"{self.faker.first_name()} {self.word().capitalize()}", pick(self.famous), self.faker_name()] * 2,
            f"{pick(EVERYDAY_GIVEN)} {self.faker.last_name()}",
            f"{pick(GIVEN_LIKE_PRODUCTS)} {family}",
            f"{given} {pick(FAMILY_LIKE_PRODUCTS)}",
        ]
        return pick(unusual) if self.chance(0.55) else f"{given} {family}"

    def faker_name(self) -> str:
        return f"{self.faker.first_name()} {self.faker.last_name()}"

    def product(self) -> str:
        return self.random.choice(self.random.choice([pools.PRODUCTS] * 6 + [pools.ASSISTANTS, pools.ALSO_NAMES]))

    def place(self) -> str:
        if self.chance(0.15):
            return self.spliced(self.known_places)
        return self.random.choice(self.known_places if self.chance(0.65) else self.random.choice(self.places))

    def word(self) -> str:
        return self.random.choice(self.namelike_words if self.chance(0.12) else self.ordinary_words)

    def company(self) -> str:
        pick = self.random.choice
        stem = pick([self.word().capitalize(), pick(pools.PRODUCTS), self.faker.last_name()])
        return f"{stem} {pick(pools.WORDS['company_endings'])}"

    def thing(self) -> str:
        pick = self.random.choice
        foreign = pick(pick(self.foreign_words))
        return pick([pick(pools.PRODUCTS), pick(pools.ASSISTANTS), self.model_name(), foreign, foreign.capitalize()])

    def model_name(self) -> str:
        stem = self.random.choice([*pools.ASSISTANTS, "gpt", "text-embedding-ada", "davinci", "nova"]).lower()
        return "-".join([stem, *self.random.sample(MODEL_WORDS, self.random.randint(1, 3))])

    def identifier(self) -> str:
        parts = [self.word() if self.chance(0.8) else self.random.choice(pools.PRODUCTS) for _ in range(2)]
        joiner = self.random.choice(["", "", "_", "-", "."])
        return joiner.join(part.lower() if joiner else part.capitalize() for part in parts)

    def from_template(self) -> Example:
        template, choices = self.random.choice(TEMPLATES), 1
        while choices:
            template, choices = CHOICE.subn(lambda match: self.random.choice(match[1].split("~")), template)
        template = re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), template)
        literal, *rest = SLOT.split(template)
        pieces: list[Piece] = [(literal, None)]
        for slot, script, literal in zip(rest[0::3], rest[1::3], rest[2::3], strict=True):
            if slot == "full":
                pieces.append((self.full_name(script), PERSON))
            else:
                make, kind = self.slots[slot]
                pieces.append((make(), kind))
            pieces.append((literal, None))
        return from_pieces(pieces)

    def with_other_names(self, example: Example) -> Example:
        """Keeps the context and changes who and where, so that the model learns both."""
        pieces = []
        for text, kind in to_pieces(example):
            if kind == PERSON and " " in text:
                text = self.full_name("LATIN" if self.chance(0.9) else None)
            elif kind == PERSON and self.chance(0.015):
                text, kind = self.random.choice(pools.ASSISTANTS), OTHER
            elif kind == PERSON:
                text = self.family_name() if self.chance(0.7) else self.random.choice(self.culture("LATIN").given)
            elif kind == LOCATION and self.chance(0.6):
                text = self.place()
            elif kind == ORGANIZATION and self.chance(0.15):
                text = self.product()
            pieces.append((text, kind))
        return from_pieces(pieces)

    def with_a_name_inserted(self, example: Example) -> Example:
        """For unlabelled text in other languages: a full name in its script, between any two words."""
        words = example.text.split(" ")
        cut = self.random.randrange(len(words))
        script = pools.script_of(words[cut] or " ")
        name = self.full_name(script if any(culture.script == script for culture in self.cultures) else None)
        before = "".join(word + " " for word in words[:cut])
        return from_pieces([(before, None), (name, PERSON), (" " + " ".join(words[cut:]), None)])

    def partly_redacted(self, example: Example) -> Example:
        """What the tagger sees in later rounds: some names, or parts of them, are already placeholders."""
        pieces: list[Piece] = []
        for text, kind in to_pieces(example):
            parts = re.split(r"([^\w]+)", text)  # words at even places
            if kind != PERSON or self.chance(0.15):
                pieces.append((text, kind))
            elif len(parts) > 2 and self.chance(0.5):
                # Initials and particles are never found first.
                hidden = [i for i in range(0, len(parts), 2) if len(parts[i]) > 3 and self.chance(0.6)]
                name = "".join("<PERSON>" if i in hidden else part for i, part in enumerate(parts))
                pieces.append((re.sub(r"<PERSON>(?:[ -]<PERSON>)+", "<PERSON>", name), kind))
            else:
                pieces.append(("<PERSON>", None))
        return from_pieces(pieces)

    def retyped(self, example: Example, lower_case: float) -> Example:
        if self.chance(0.2):
            example = rewrite(example, lambda text: text.replace("'", "\u2019").replace(' "', " \u201c"))
            example = rewrite(example, lambda text: text.replace('"', "\u201d"))
        if self.chance(lower_case):
            return rewrite(example, lambda text: re.sub(r"(<[A-Z_]+>)|[^<]+", lambda m: m[1] or m[0].lower(), text))
        return rewrite(example, str.upper) if self.chance(0.02) else example
