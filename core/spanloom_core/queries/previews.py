"""The short, redacted question and answer that stand for a trace in a list."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from spanloom_core.control.projects import Project
from spanloom_core.queries.traces import TraceSummary
from spanloom_core.warehouse.client import Warehouse


@dataclass(frozen=True)
class Preview:
    input: str
    output: str


def trace_previews(warehouse: Warehouse, project: Project, traces: Sequence[TraceSummary]) -> dict[str, Preview]:
    """By trace id: the first input, and the output of the span that began first or else the last output."""
    rows = warehouse.rows(
        """
        SELECT
            trace_id,
            argMinIf(input_preview, (time, position), input_preview != '') AS input,
            argMin(output_preview, (time, position)) AS first_output,
            argMaxIf(output_preview, (time, position), output_preview != '') AS last_output
        FROM bronze.span_text
        PREWHERE trace_id IN (SELECT toFixedString(unhex(arrayJoin({trace_ids:Array(String)})), 16))
        WHERE project = {project:String} AND day >= {first_day:Date}
            AND toStartOfHour(time) BETWEEN toStartOfHour({start:DateTime('UTC')}) AND {end:DateTime('UTC')}
        GROUP BY trace_id
        """,
        {
            "project": project.name,
            "first_day": project.settings.first_text_day(),
            "trace_ids": [trace.id for trace in traces],
            "start": min(trace.start_time for trace in traces),
            "end": max(trace.end_time for trace in traces),
        },
    )
    return {row["trace_id"].hex(): Preview(row["input"], row["first_output"] or row["last_output"]) for row in rows}
