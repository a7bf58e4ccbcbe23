"""Names of people, places and products, to fill templates with and to swap into labelled text."""

import importlib
import json
import pkgutil
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import faker.providers.address
import faker.providers.person
from mimesis import Locale

PHRASES = Path(__file__).with_name("phrases")
WORDS: dict[str, list[str]] = {
    name: [word.replace("_", " ") for word in words.split()]
    for name, words in tomllib.loads((PHRASES / "words.toml").read_text()).items()
}
PRODUCTS = WORDS["products"]
ASSISTANTS = WORDS["assistants"]
ALSO_NAMES = WORDS["also_names"]
MIN_NAMES = 8


@dataclass
class Culture:
    given: list[str]
    family: list[str]
    script: str  # the first word of its letters' Unicode names, such as LATIN or CJK


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        if value.strip() and not any(mark in value for mark in "{(/,"):
            yield value.strip()
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(key if isinstance(item, int | float) else item)
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from _strings(item)


def _faker_providers(package: str) -> Iterator[dict[str, object]]:
    for locale in pkgutil.iter_modules(importlib.import_module(package).__path__):
        yield dict(vars(importlib.import_module(f"{package}.{locale.name}").Provider))


def _mimesis_files(name: str) -> Iterator[dict[str, object]]:
    for locale in Locale:
        path = files("mimesis") / "datasets" / locale.value / name
        if path.is_file():
            yield json.loads(path.read_bytes())


def _values(source: dict[str, object], *prefixes: str) -> list[str]:
    return sorted(set(_strings([value for name, value in source.items() if name.startswith(prefixes)])))


def script_of(text: str) -> str:
    return unicodedata.name(text[0], "UNKNOWN").split()[0]


def cultures() -> list[Culture]:
    found = []
    for source in [*_faker_providers(faker.providers.person.__name__), *_mimesis_files("person.json")]:
        for kinds in (
            (("first_name", "names"), ("last_name", "surnames", "male_last", "unisex_last")),
            (("first_roman",), ("last_roman",)),
        ):
            given, family = ([name for name in _values(source, *kind) if not name.islower()] for kind in kinds)
            if min(len(given), len(family)) >= MIN_NAMES:
                found.append(Culture(given, family, script_of(family[len(family) // 2])))
    return found


def places() -> list[list[str]]:
    """Cities, regions and countries, in one list for each locale."""
    sources = [*_faker_providers(faker.providers.address.__name__), *_mimesis_files("address.json")]
    lists = (_values(source, "cities", "city_names", "countries", "states", "provinces") for source in sources)
    more = (sorted(set(_strings(source.get("city")))) for source in sources)
    return [names for names in (*lists, *more) if len(names) >= MIN_NAMES]


def foreign_words() -> list[list[str]]:
    """Everyday words, in one list for each language."""
    return [words for source in _mimesis_files("text.json") if (words := _values(source, "words", "color"))]
