"""Text that holds no names, or next to none: code, technical prose and other languages."""

import re
import sysconfig
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics

from training import pools, prose

# Paragraphs of the standard library that credit someone.
CREDIT = re.compile(r"(?i)author|copyright|\bby\b|thanks|@\w+\.|guido|\(c\)|credit")
HONORIFIC = re.compile(
    r"(?i)\b(herrn?|frau|m|mme|sra?|señora?|onorevole|heer|mevrouw|senhora?|hr|fru|κ|κύριε|κυρία|jäsen|deputad[oa])\b"
)
SHARED_BY_LANGUAGES = 5


def code() -> Iterator[str]:
    sources = [path.read_text() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))]
    for source in [*sources, *topics.values()]:
        for paragraph in source.split("\n\n"):
            if len(paragraph) < 500 and not CREDIT.search(paragraph):
                yield paragraph


def parliament(corpora: Path) -> Iterator[str]:
    """Names are spelled alike in all translations, so sentences with such a capitalised word are left out."""
    texts = {
        folder.name: "\n".join(path.read_text(errors="ignore") for path in sorted(folder.iterdir()))
        for folder in sorted((corpora / "europarl_raw").iterdir())
        if folder.is_dir()
    }
    capitalised = re.compile(r"\b[A-ZÀ-Þ]\w+")
    languages = Counter(word for text in texts.values() for word in set(capitalised.findall(text)))
    for language, text in texts.items():
        for line in text.splitlines() if language not in ("english", "greek") else []:
            shared = any(languages[word] >= SHARED_BY_LANGUAGES for word in capitalised.findall(line))
            if 20 < len(line) < 200 and not shared and not HONORIFIC.search(line):
                yield prose.detokenise(line)


def declarations(corpora: Path) -> Iterator[str]:
    """The Universal Declaration of Human Rights."""
    for language in pools.WORDS["declaration_languages"]:
        for line in (corpora / f"udhr2/{language}.txt").read_text().splitlines():
            if line.strip():
                yield line.strip()[:300]
