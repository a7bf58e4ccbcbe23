"""Puts the text of a trace's spans back together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import msgspec

from spanloom_core.control.projects import Project
from spanloom_core.stores import Stores
from spanloom_core.text.outline import WITHHELD, WITHHELD_TEXT, join

REMOVED_TEXT = "<REMOVED>"


@dataclass
class SpanText:
    own: dict[str, Any] | None = None
    logs: list[dict[str, Any]] = field(default_factory=list)  # in order of time
    withheld: bool = False  # some of it could not be redacted


def read_span_text(
    stores: Stores, project: Project, trace_id: bytes, span_ids: Collection[bytes]
) -> dict[bytes, SpanText]:
    """By span id. Text past its retention is left out, whether or not it has been deleted yet."""
    rows = stores.warehouse.rows(
        """
        SELECT span_id, record_id, day, parts
        FROM bronze.span_text
        WHERE project = {project:String} AND day >= {first_day:Date}
            AND trace_id = toFixedString(unhex({trace_id:String}), 16)
            AND has(arrayMap(id -> toFixedString(unhex(id), 8), {span_ids:Array(String)}), span_id)
        ORDER BY time, position, record_id, has(parts, toFixedString('', 16)), day DESC
        LIMIT 1 BY span_id, record_id
        """,
        {
            "project": project.name,
            "first_day": project.settings.first_text_day(),
            "trace_id": trace_id.hex(),
            "span_ids": [span_id.hex() for span_id in span_ids],
        },
    )
    wanted: dict[date, set[bytes]] = defaultdict(set)
    for row in rows:
        wanted[row["day"]].update(row["parts"])
    parts = {day: stores.text.read(project.name, day, hashes) for day, hashes in wanted.items()}

    texts: dict[bytes, SpanText] = defaultdict(SpanText)
    for row in rows:
        text = texts[row["span_id"]]
        text.withheld |= WITHHELD in row["parts"]
        content = assemble(row["parts"], parts[row["day"]])
        if row["record_id"] == 0:
            text.own = content
        elif content:
            text.logs.append(content)
    return dict(texts)


def assemble(hashes: list[bytes], parts: Mapping[bytes, bytes]) -> dict[str, Any] | None:
    outline, *strings = hashes
    if outline not in parts:
        return None
    found = [
        parts[digest].decode() if digest in parts else WITHHELD_TEXT if digest == WITHHELD else REMOVED_TEXT
        for digest in strings
    ]
    content: dict[str, Any] = join(msgspec.json.decode(parts[outline]), found)
    return content
