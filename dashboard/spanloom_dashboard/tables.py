"""Tables whose cells can be links. This is the only place where data is written into HTML, and all of it is escaped."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal

import streamlit as st

from spanloom_dashboard.formats import NOTHING

MAX_ROWS = 200
Tone = Literal["", "good", "bad", "warn", "faint", "strong"]


@dataclass(frozen=True)
class Cell:
    text: str
    link: str | None = None  # from `url.to`
    note: str = ""  # in grey, after the text
    tone: Tone = ""
    swatch: str | None = None  # the row's colour in a chart
    interval: tuple[float, float, float] | None = None  # drawn before the text: low, estimate and high, from 0 to 1


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["same", "removed", "added", "gap"]
    pieces: Sequence[tuple[str, bool]]  # each with whether it differs from the other side


Row = Mapping[str, Cell | str | None]
Line = Sequence[Cell | str]


def table(
    name: str, rows: Sequence[Row], words: Collection[str] = (), prose: Collection[str] = (), visible: int | None = None
) -> None:
    """Columns hold numbers, but for the first, those of short `words` and those of `prose`, which wraps.

    Past `visible` rows it scrolls.
    """
    html = table_html(name, rows[:MAX_ROWS], words, prose)
    if visible and len(rows) > visible:
        html = f'<div class="sl-scroll" style="--rows: {visible}">{html}</div>'
    st.html(html)
    if len(rows) > MAX_ROWS:
        st.caption(f"The first {MAX_ROWS} of {len(rows):,} rows.")


def link(text: str, address: str) -> None:
    st.html(f'<p class="sl-link">{_content(Cell(text, address))}</p>')


def lines(*written: Line) -> None:
    """Sentences, one below the other, whose parts can be links."""
    paragraphs = ("".join(_content(part) for part in line if part) for line in written if line)
    st.html(f'<div class="sl-lines">{"".join(f"<p>{each}</p>" for each in paragraphs)}</div>')


def facts(named: Row) -> None:
    """Small labelled values in a line. Empty ones are left out."""
    items = (f"<div><dt>{escape(name)}</dt><dd>{_content(value)}</dd></div>" for name, value in named.items() if value)
    st.html(f'<dl class="sl-facts">{"".join(items)}</dl>')


def diff(lines: Iterable[DiffLine]) -> None:
    def words(line: DiffLine) -> str:
        return "".join(f"<mark>{escape(text)}</mark>" if differs else escape(text) for text, differs in line.pieces)

    drawn = "".join(f'<div class="{line.kind}">{words(line)}</div>' for line in lines)
    st.html(f'<div class="sl-diff" role="group" aria-label="Changes">{drawn}</div>')


def table_html(name: str, rows: Sequence[Row], words: Collection[str], prose: Collection[str]) -> str:
    first = next(iter(rows[0]))
    kinds = {
        title: "prose" if title in prose else "words" if title == first or title in words else "number"
        for title in rows[0]
    }
    head = "".join(f'<th class="{kind}">{escape(title)}</th>' for title, kind in kinds.items())
    lines = (
        "".join(f'<td class="{kind}"><div>{_content(row[title])}</div></td>' for title, kind in kinds.items())
        for row in rows
    )
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return (
        f'<div class="sl-table"><table aria-label="{escape(name)}">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _content(value: Cell | str | None) -> str:
    cell = value if isinstance(value, Cell) else Cell(value or NOTHING)
    html = f'<span class="{cell.tone}">{escape(cell.text)}</span>'
    if cell.link:
        html = f'<a href="{escape(cell.link)}">{html}</a>'
    if cell.swatch:
        html = f'<i style="background: {escape(cell.swatch)}"></i>{html}'
    if cell.interval:
        ends = "--low: {:.1%}; --at: {:.1%}; --high: {:.1%}".format(*cell.interval)
        html = f'<span class="sl-interval" style="{ends}"></span>{html}'
    return html + (f' <small class="faint">{escape(cell.note)}</small>' if cell.note else "")
