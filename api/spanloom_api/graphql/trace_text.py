"""The only way from a trace to its text: checks the role, leaves an audit record and loads in batches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

import strawberry
from starlette.concurrency import run_in_threadpool
from strawberry.dataloader import DataLoader

from spanloom_api.graphql.guard import Call
from spanloom_core.access import Permission
from spanloom_core.control.projects import get_project
from spanloom_core.control.tombstones import find_tombstones
from spanloom_core.queries.previews import Preview, Search, trace_previews
from spanloom_core.queries.traces import TraceSpan, TraceSummary
from spanloom_core.text.content import Text
from spanloom_core.text.reader import read_span_text


@strawberry.enum(description="Whether there is text to read, and if not, why.")
class TextState(Enum):
    STORED = strawberry.enum_value("stored", description="It is there, redacted.")
    WITHHELD = strawberry.enum_value("withheld", description="Some or all of it could not be redacted, so was dropped.")
    EXPIRED = strawberry.enum_value("expired", description="It has passed its retention, or was deleted by a scrub.")
    ERASED = strawberry.enum_value("erased", description="The trace or its user was erased.")
    NOT_CAPTURED = strawberry.enum_value("not_captured", description="None was sent, or only metadata is kept.")
    HIDDEN = strawberry.enum_value("hidden", description="The caller's role may not read text.")


@dataclass(frozen=True)
class LoadedText:
    state: TextState
    text: Text = field(default_factory=Text)


def span_text_loader(call: Call, trace: TraceSummary) -> DataLoader[TraceSpan, LoadedText]:
    return DataLoader(
        lambda spans: run_in_threadpool(_load_text, call, trace, spans), cache_key_fn=lambda span: span.id
    )


def preview_loader(call: Call) -> DataLoader[TraceSummary, Preview | None]:
    return DataLoader(
        lambda traces: run_in_threadpool(_load_previews, call, traces), cache_key_fn=lambda t: (t.project, t.id)
    )


def trace_text_state(call: Call, trace: TraceSummary, had_text: bool, has_text: bool) -> TextState:
    if not call.principal.may(Permission.READ_TEXT, trace.project):
        return TextState.HIDDEN
    if not unerased(call, [trace]):
        return TextState.ERASED
    if has_text:
        return TextState.STORED
    return TextState.EXPIRED if had_text else TextState.NOT_CAPTURED


def search_of(call: Call, words: str) -> Search:
    """In those projects whose text the caller may read. The words are text too, so the audit log does not get them."""
    readable = call.principal.scope(Permission.READ_TEXT, call.scope.projects).projects
    for name in readable:
        call.audit("searchText", None, name)
    return Search(words, [get_project(call.stores.control, name) for name in readable])


def unerased(call: Call, traces: Sequence[TraceSummary]) -> list[TraceSummary]:
    """The tombstone comes first, so text is out of reach before its removal has finished."""
    kept = []
    for name, own in _by_project(traces).items():
        users = {trace.user_hash for trace in own if trace.user_hash}
        erased = find_tombstones(call.stores.control, name, [bytes.fromhex(trace.id) for trace in own], users)
        kept += [t for t in own if not erased.cover(bytes.fromhex(t.id), t.user_hash, t.start_time)]
    return kept


def _load_text(call: Call, trace: TraceSummary, spans: Sequence[TraceSpan]) -> list[LoadedText]:
    state = trace_text_state(call, trace, had_text=True, has_text=True)
    if state is not TextState.STORED:
        return [LoadedText(state)] * len(spans)
    call.audit("readText", trace.id, trace.project)
    project = get_project(call.stores.control, trace.project)
    found = read_span_text(call.stores, project, bytes.fromhex(trace.id), [bytes.fromhex(span.id) for span in spans])
    loaded = []
    for span in spans:
        if stored := found.get(bytes.fromhex(span.id)):
            text = stored.merged()
            loaded.append(LoadedText(TextState.WITHHELD if stored.withheld else TextState.STORED, text))
        else:
            loaded.append(LoadedText(TextState.EXPIRED if span.has_text else TextState.NOT_CAPTURED))
    return loaded


def _load_previews(call: Call, traces: Sequence[TraceSummary]) -> list[Preview | None]:
    readable = [trace for trace in traces if call.principal.may(Permission.READ_TEXT, trace.project)]
    found: dict[str, dict[str, Preview]] = defaultdict(dict)
    for name, own in _by_project(unerased(call, readable)).items():
        call.audit("readPreviews", own[0].id if len(own) == 1 else None, name)
        found[name] = trace_previews(call.stores.warehouse, get_project(call.stores.control, name), own)
    return [found[trace.project].get(trace.id) for trace in traces]


def _by_project(traces: Sequence[TraceSummary]) -> dict[str, list[TraceSummary]]:
    grouped = defaultdict(list)
    for trace in traces:
        grouped[trace.project].append(trace)
    return grouped
