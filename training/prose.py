"""Readers of unlabelled prose, each giving sentences in a fixed order."""

import bz2
import html
import re
from collections.abc import Iterator
from pathlib import Path

import mwparserfromhell

SENTENCE_END = re.compile(r"(?<=[a-z0-9)]{3}[.!?])\s+(?=[A-Z\"])|\n")
HELD_OUT_ARTICLES = 8  # one article in this many is kept from training


def sentences(text: str) -> Iterator[str]:
    for sentence in SENTENCE_END.split(text):
        yield " ".join(sentence.split())


def detokenise(text: str) -> str:
    """Undoes the spaces that a treebank puts around punctuation."""
    text = re.sub(r"(?:``|`) ?", ' "', text).replace(" ''", '"')
    text = re.sub(r'" ([^"]*?) "', r'"\1"', text)
    text = re.sub(r" (?=[,.;:!?%)\]]|n't\b|['\u2019](?:s|re|ve|ll|d|m)?(?: |$))|(?<=[(\[$]) ", "", text)
    return " ".join(re.sub(r"(?<=\w) ?- (?=\w)", "-", text).split())


def wikipedia(dump: Path, *, held_out: bool) -> Iterator[str]:
    pages = re.findall(r"<text[^>]*>(.*?)</text>", bz2.decompress(dump.read_bytes()).decode(), re.DOTALL)
    articles = [html.unescape(page) for page in pages if not page.upper().startswith("#REDIRECT")]
    for number, article in enumerate(articles):
        if (number % HELD_OUT_ARTICLES == 0) == held_out:
            body = re.sub(r"(?s)<ref[^>]*/>|<ref.*?</ref>|\{\|.*?\|\}", "", article)
            body = re.sub(r"(?m)^\[\[(?:File|Image|Category):.*$", "", body)
            for sentence in sentences(mwparserfromhell.parse(body).strip_code()):
                if sentence.endswith((".", '."')) and "|" not in sentence:
                    yield sentence


def masc(corpora: Path) -> Iterator[str]:
    for path in sorted((corpora / "masc_tagged/written").glob("*.txt")):
        for line in path.read_text(errors="ignore").splitlines():
            yield detokenise(" ".join(token.rpartition("_")[0] for token in line.split()))


def framenet(corpora: Path) -> Iterator[str]:
    for path in sorted((corpora / "framenet_v17/lu").glob("*.xml")):
        for sentence in re.findall(r"<text>(.*?)</text>", path.read_text()):
            yield detokenise(html.unescape(sentence))


def abc_news(corpora: Path) -> Iterator[str]:
    for path in sorted((corpora / "abc").glob("*.txt")):
        yield from sentences(path.read_text(errors="ignore"))
