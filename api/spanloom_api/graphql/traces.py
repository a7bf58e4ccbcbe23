"""One trace as it stands now, and lists of traces as of the last model run."""

from __future__ import annotations

from datetime import datetime
from enum import Enum
from functools import partial
from typing import Annotated

import strawberry
from starlette.concurrency import run_in_threadpool
from strawberry.dataloader import DataLoader

from spanloom_api.graphql.computed import computed
from spanloom_api.graphql.copied import copy_of
from spanloom_api.graphql.evaluations import Evaluation, EvaluationLoader
from spanloom_api.graphql.guard import Call, query
from spanloom_api.graphql.paging import After, Connection, First, connection
from spanloom_api.graphql.spans import Span, span_of, span_page
from spanloom_api.graphql.trace_text import (
    TextState,
    preview_loader,
    search_of,
    span_text_loader,
    trace_text_state,
    unerased,
)
from spanloom_api.graphql.usage import Usage
from spanloom_core.access import Permission, Scope
from spanloom_core.queries import trace_list
from spanloom_core.queries.previews import Preview
from spanloom_core.queries.traces import TraceSpan, TraceSummary, get_trace
from spanloom_core.users import user_hasher


@strawberry.enum(description="A user's verdict.")
class Thumb(Enum):
    UP = strawberry.enum_value("up", description="Satisfied.")
    DOWN = strawberry.enum_value("down", description="Not satisfied.")


class Loaders:
    """What the traces of one answer share."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.evaluations = EvaluationLoader(call)
        self.previews: DataLoader[TraceSummary, Preview | None] = preview_loader(call)
        self.spans: DataLoader[tuple[str, str], list[TraceSpan]] = DataLoader(
            lambda keys: run_in_threadpool(self._spans, keys)
        )

    def _spans(self, keys: list[tuple[str, str]]) -> list[list[TraceSpan]]:
        found = (get_trace(self.call.stores.warehouse, Scope((project,)), trace_id) for project, trace_id in keys)
        return [trace.spans if trace else [] for trace in found]


@strawberry.type(description="Everything that one request to an app set off.")
class Trace:
    record: strawberry.Private[TraceSummary]
    loaders: strawberry.Private[Loaders]
    known_spans: strawberry.Private[list[TraceSpan] | None]

    id: strawberry.ID = strawberry.field(description="In lower-case hex.")
    project: str = strawberry.field(description="The project that it was sent to.")
    name: str = strawberry.field(description="The root span's name, or the first span's while there is no root.")
    app: str = strawberry.field(description="The `service.name` of that span.")
    app_version: str | None = strawberry.field(description="Its `service.version`.")
    environment: str | None = strawberry.field(description="Where the app was deployed.")
    start_time: datetime = strawberry.field(description="When its first span began.")
    end_time: datetime = strawberry.field(description="When its last span ended.")
    latency_ms: float = strawberry.field(description="How long the root took, or all spans while there is no root.")
    span_count: int = strawberry.field(description="How many spans have arrived.")
    tool_calls: int = strawberry.field(description="How many of them ran a tool.")
    has_error: bool = strawberry.field(description="Whether any span has status ERROR or an exception event.")
    failed: bool = strawberry.field(description="Whether the root or the last model call failed.")
    has_root: bool = strawberry.field(description="Whether a span without a parent has arrived.")
    is_complete: bool = strawberry.field(description="Whether its root ended at least ten minutes ago.")
    model: str | None = strawberry.field(description="The model of its last call that was not an embedding.")
    models: list[str] = strawberry.field(description="Every model that it called.")
    prompt_name: str | None = strawberry.field(description="The prompt of that last call.")
    prompt_version: str | None = strawberry.field(description="The version of that prompt.")
    conversation_id: str | None = strawberry.field(description="The conversation that it is a turn of.")
    user_hash: str | None = strawberry.field(description="A keyed hash of the user's id.")
    team: str | None = strawberry.field(description="The team that it is charged to.")
    customer: str | None = strawberry.field(description="The customer that it served.")
    tags: list[str] = strawberry.field(description="The tags of all its spans.")
    feedback: Thumb | None = strawberry.field(description="The user's latest thumb.")
    usage: Usage = strawberry.field(description="Its model calls, tokens and cost.")

    @computed("Its spans, by start time.")
    async def spans(self, first: First = 200, after: After = None) -> Connection[Span]:
        return span_page(await self._spans(), span_text_loader(self.loaders.call, self.record), first, after)

    @computed("One of its spans.")
    async def span(self, id: Annotated[strawberry.ID, strawberry.argument(description="In hex.")]) -> Span | None:
        found = next((span for span in await self._spans() if span.id == id.lower()), None)
        return span_of(found, span_text_loader(self.loaders.call, self.record)) if found else None

    @computed("The start of what it was asked, redacted. Null for a viewer.")
    async def input_preview(self) -> str | None:
        preview = await self.loaders.previews.load(self.record)
        return (preview.input or None) if preview else None

    @computed("The start of what it answered, redacted. Null for a viewer.")
    async def output_preview(self) -> str | None:
        preview = await self.loaders.previews.load(self.record)
        return (preview.output or None) if preview else None

    @computed("Its checks and verdicts as of the last run, and its scores and latest thumb as of now.")
    async def evaluations(self) -> list[Evaluation]:
        return await self.loaders.evaluations.of(self.record)

    @computed("Whether its text can be read.")
    async def text_state(self) -> TextState:
        has_text = await self.loaders.previews.load(self.record) is not None
        had_text = has_text or any(span.has_text for span in await self._spans())
        return await run_in_threadpool(trace_text_state, self.loaders.call, self.record, had_text, has_text)

    async def _spans(self) -> list[TraceSpan]:
        return self.known_spans or await self.loaders.spans.load((self.project, self.id))


def trace_of(record: TraceSummary, loaders: Loaders, spans: list[TraceSpan] | None = None) -> Trace:
    feedback = Thumb(record.feedback) if record.feedback else None
    usage = Usage.of(record.usage)
    return copy_of(Trace, record, record=record, loaders=loaders, known_spans=spans, feedback=feedback, usage=usage)


@strawberry.input(description="A label that some version of a judge gave.")
class VerdictFilter:
    judge: str = strawberry.field(description="The judge's name.")
    label: str = strawberry.field(description="One of its labels.")


@strawberry.input(description="A trace must match every field that is given.")
class TraceFilter:
    start: datetime | None = strawberry.field(default=None, description="It began at or after this.")
    end: datetime | None = strawberry.field(default=None, description="It began before this.")
    app: str | None = strawberry.field(default=None, description="Its app.")
    model: str | None = strawberry.field(default=None, description="A model that it called.")
    prompt_version: str | None = strawberry.field(default=None, description="Its prompt version.")
    environment: str | None = strawberry.field(default=None, description="Its environment.")
    has_error: bool | None = strawberry.field(default=None, description="Whether any span failed.")
    failed: bool | None = strawberry.field(default=None, description="Whether its outcome is an error.")
    feedback: Thumb | None = strawberry.field(default=None, description="The user's latest thumb.")
    conversation_id: str | None = strawberry.field(default=None, description="Its conversation.")
    user: str | None = strawberry.field(default=None, description="Its user, by the id that the app sent.")
    team: str | None = strawberry.field(default=None, description="Its team.")
    customer: str | None = strawberry.field(default=None, description="Its customer.")
    tag: str | None = strawberry.field(default=None, description="One of its tags.")
    min_latency_ms: float | None = strawberry.field(default=None, description="It took at least this long.")
    failed_check: str | None = strawberry.field(default=None, description="A check that it failed, such as `refusal`.")
    verdict: VerdictFilter | None = strawberry.field(default=None, description="What a judge said of it.")
    trace_ids: list[strawberry.ID] | None = strawberry.field(default=None, description="It is one of these.")
    search: str | None = strawberry.field(
        default=None,
        description="Whole words, in any case and order, that are all in the previews of its spans' inputs and "
        "outputs. It needs a role that may read text, and leaves out the projects where the caller has none.",
    )


@strawberry.type
class TraceQueries:
    @query(Permission.READ_FIGURES, "One trace as it stands now, with no wait for a model run.")
    def trace(
        self, call: Call, id: Annotated[strawberry.ID, strawberry.argument(description="In hex.")]
    ) -> Trace | None:
        found = get_trace(call.stores.warehouse, call.scope, id)
        return trace_of(found.summary, Loaders(call), found.spans) if found else None

    @query(Permission.READ_FIGURES, "Traces, newest first, as of the last model run.")
    def traces(
        self,
        call: Call,
        where: Annotated[TraceFilter | None, strawberry.argument(description="Which traces.")] = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[Trace]:
        wanted = _filter(call, where)
        sift = partial(unerased, call) if wanted.search else list[TraceSummary]
        page = trace_list.list_traces(call.stores.warehouse, call.scope, wanted, first, after, sift)
        loaders = Loaders(call)
        return connection((trace_of(summary, loaders) for summary in page.traces), page.cursors, page.has_next)


def _filter(call: Call, where: TraceFilter | None) -> trace_list.TraceFilter:
    given = dict(vars(where or TraceFilter()))
    user, feedback = given.pop("user"), given.pop("feedback")
    if words := (given.pop("search") or "").strip():
        given["search"] = search_of(call, words)
    if verdict := given["verdict"]:
        given["verdict"] = (verdict.judge, verdict.label)
    if user is not None:
        given["user_hashes"] = [user_hasher(call.stores.settings, project)(user) for project in call.scope.projects]
    return trace_list.TraceFilter(**given, feedback=feedback and feedback.value)
