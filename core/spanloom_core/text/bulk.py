"""The text of thousands of traces: fetched in a few queries, and put together only for the spans that are asked for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Any

import msgspec

from spanloom_core.control.projects import Project
from spanloom_core.stores import Stores
from spanloom_core.text.content import Text, merge_log_text
from spanloom_core.text.outline import join
from spanloom_core.text.packs import Place
from spanloom_core.text.store import PARALLEL_READS, pack_path
from spanloom_core.warehouse.bulk import TraceSet, columns

MOST_BYTES = 96 * 1024 * 1024  # of text in memory, unless one trace has more
OF_TRACES = "FROM bronze.span_text WHERE day >= {first_day:Date} AND "
RECORDS = """
    SELECT
        toFixedString(concat(trace_id, span_id), 24), toBool(record_id != 0), toInt32(day), parts
    {of_traces}
    ORDER BY time, position, record_id, has(parts, toFixedString('', 16)), day DESC
    LIMIT 1 BY trace_id, span_id, record_id
"""
PLACES = """
    SELECT toInt32(day), pack, hash, frame_start, frame_size, start, size
    FROM bronze.text_index
    WHERE project = {{project:String}} AND day IN {{days:Array(Date)}}
        AND hash IN (SELECT arrayJoin(parts) {of_traces})
    ORDER BY pack DESC
    LIMIT 1 BY day, hash
"""
EPOCH = date(1970, 1, 1).toordinal()

Record = tuple[bool, int, list[bytes]]  # whether it is a log record, its day, and its hashes


class TextLostError(Exception):
    """Some of a span's text was withheld, or has been removed."""


class BulkText:
    def __init__(self, records: dict[bytes, list[Record]], parts: dict[int, dict[bytes, bytes]]) -> None:
        self._records = records
        self._parts = parts

    def of_span(self, trace_id: bytes, span_id: bytes) -> Text | None:
        """With that of its log records. None if nothing is stored. Raises TextLostError."""
        own, logs = None, []
        for is_log, day, hashes in self._records.get(trace_id + span_id, ()):
            try:
                outline, *strings = map(self._parts[day].__getitem__, hashes)
            except KeyError:
                raise TextLostError from None
            content: dict[str, Any] = join(msgspec.json.decode(outline), list(map(bytes.decode, strings)))
            if is_log:
                logs.append(Text(**content))
            else:
                own = Text(**content)
        return merge_log_text(own, logs) if logs else own


def read_in_bulk(stores: Stores, project: Project, wanted: TraceSet) -> Iterator[tuple[Sequence[bytes], BulkText]]:
    """The traces in as many groups as it takes to bound memory, each with its text. They must have been modelled."""
    of_traces = OF_TRACES + wanted.condition("time", "toStartOfHour")
    params: dict[str, Any] = wanted.params | {"first_day": project.settings.first_text_day()}
    keys, are_logs, days, hashes = columns(stores.warehouse, RECORDS.format(of_traces=of_traces), params)
    params["days"] = [date.fromordinal(EPOCH + day) for day in set(days)]
    places = columns(stores.warehouse, PLACES.format(of_traces=of_traces), params)

    ids, groups = wanted.trace_ids, sum(places[-1]) // MOST_BYTES + 1
    if groups > 1 and len(ids) > 1:
        size = max(len(ids) // (groups + 1), 1)
        for at in range(0, len(ids), size):
            yield from read_in_bulk(stores, project, TraceSet(project.name, ids[at : at + size]))
        return
    records: dict[bytes, list[Record]] = defaultdict(list)
    for key, record in zip(keys, zip(are_logs, days, hashes, strict=True), strict=True):
        records[key].append(record)
    yield ids, BulkText(records, _fetch(stores, project.name, places))


def _fetch(stores: Stores, project: str, places: list[list[Any]]) -> dict[int, dict[bytes, bytes]]:
    days, packs, *fields = places
    by_pack: dict[tuple[int, str], list[Place]] = defaultdict(list)
    for pack, place in zip(zip(days, packs, strict=True), map(Place, *fields), strict=True):
        by_pack[pack].append(place)

    def read(key: tuple[int, str]) -> dict[bytes, bytes]:
        day = date.fromordinal(EPOCH + key[0])
        found = stores.text.read_places(pack_path(project, day, key[1]), by_pack[key])
        return found or stores.text.read(project, day, [place.hash for place in by_pack[key]])  # it was rewritten

    parts: dict[int, dict[bytes, bytes]] = defaultdict(dict)
    with ThreadPoolExecutor(PARALLEL_READS) as pool:
        for (day, _), found in zip(by_pack, pool.map(read, by_pack), strict=True):
            parts[day] |= found
    return parts
