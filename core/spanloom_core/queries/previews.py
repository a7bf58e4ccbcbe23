"""The short, redacted question and answer that stand for a trace in a list, and the search in them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spanloom_core.control.projects import Project
from spanloom_core.errors import InvalidInputError
from spanloom_core.queries.traces import TraceSummary
from spanloom_core.warehouse.client import Warehouse

# These two must say what the index `by_word` of bronze.span_text says: its expression, and what its tokenizer keeps.
INDEXED_TEXT = "lower(concat(input_preview, ' ', output_preview))"
WORD = re.compile(r"[0-9A-Za-z\x80-\ud7ff\ue000-\U0010ffff]+")
MAX_WORDS = 12
MAX_SEARCH_LENGTH = 1_000


@dataclass(frozen=True)
class Preview:
    input: str
    output: str


def trace_previews(warehouse: Warehouse, project: Project, traces: Sequence[TraceSummary]) -> dict[str, Preview]:
    """By trace id: the first input, and the output of the root or else the last output."""
    rows = warehouse.rows(
        """
        WITH
            wanted AS (SELECT toFixedString(unhex(arrayJoin({trace_ids:Array(String)})), 16)),
            roots AS (
                SELECT trace_id, span_id FROM bronze.spans
                WHERE project = {project:String} AND toStartOfMinute(start_time) IN {minutes:Array(DateTime('UTC'))}
                    AND trace_id IN wanted AND parent_id = toFixedString('', 8)
            )
        SELECT
            trace_id,
            argMinIf(input_preview, (time, position), input_preview != '') AS input,
            argMaxIf(output_preview, (time, position), output_preview != '' AND (trace_id, span_id) IN roots) AS own,
            argMaxIf(output_preview, (time, position), output_preview != '') AS last_output
        FROM bronze.span_text
        PREWHERE trace_id IN wanted
        WHERE project = {project:String} AND day >= {first_day:Date}
            AND toStartOfHour(time) BETWEEN toStartOfHour({start:DateTime('UTC')}) AND {end:DateTime('UTC')}
        GROUP BY trace_id
        """,
        {
            "project": project.name,
            "first_day": project.settings.first_text_day(),
            "trace_ids": [trace.id for trace in traces],
            "minutes": sorted({int(trace.start_time.timestamp()) // 60 * 60 for trace in traces}),
            "start": min(trace.start_time for trace in traces),
            "end": max(trace.end_time for trace in traces),
        },
    )
    return {row["trace_id"].hex(): Preview(row["input"], row["own"] or row["last_output"]) for row in rows}


@dataclass(frozen=True)
class Search:
    words: str
    projects: Sequence[Project]  # those whose text may be read

    def condition(self) -> tuple[str, dict[str, Any]]:
        """SQL that holds for a trace with each word in some span, and its values but `oldest`, the earliest start."""
        words = list(dict.fromkeys(WORD.findall(" ".join(self.words.split()))))
        if not 1 <= len(words) <= MAX_WORDS or len(self.words) > MAX_SEARCH_LENGTH:
            raise InvalidInputError(f"Search for 1 to {MAX_WORDS} words, of {MAX_SEARCH_LENGTH:,} characters in all.")
        spellings = {f"word_{number}": _spellings(word) for number, word in enumerate(words)}
        # A log record's clock may be behind that of its trace, hence the hour to spare.
        conditions = (
            f"""(project, trace_id) IN (
                SELECT project, trace_id FROM bronze.span_text
                WHERE project IN {{searched:Array(String)}}
                    AND day >= {{first_days:Array(Date)}}[indexOf({{searched:Array(String)}}, project)]
                    AND toStartOfHour(time) >= toStartOfHour(fromUnixTimestamp64Nano({{oldest:Int64}}, 'UTC')) - 3600
                    AND hasAnyTokens({INDEXED_TEXT}, {{{name}:Array(String)}})
            )"""
            for name in spellings
        )
        return " AND ".join(conditions), {
            **spellings,
            "searched": [project.name for project in self.projects],
            "first_days": [project.settings.first_text_day() for project in self.projects],
        }


def _spellings(word: str) -> list[str]:
    """The index lowers only ASCII letters, so the others are looked up in their usual cases."""
    return sorted({each.encode().lower().decode() for each in (word, word.lower(), word.upper(), word.capitalize())})
