"""Simulates traces. System prompts, history and popular documents repeat, as in real traffic, unless `unique` is set.

Halfway through the window eight apps change prompt or model, and four of them get worse.
"""

from __future__ import annotations

import math
import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate

from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from benchmarks.workload.dialects import MODELS, Attributes, Call, Document, GenAI, Message, key_values, to_json
from benchmarks.workload.prose import Prose, invent_pii

PII_RATE = 0.05
FEEDBACK_RATE = 0.15
CHUNKS_PER_APP = 500
SECOND = 10**9
CHANGES = {  # app index: (what changes at half time, whether the app gets worse)
    0: ("prompt", False),
    1: ("prompt", True),
    2: ("model", True),
    3: ("model", False),
    4: ("prompt", False),
    5: ("prompt", True),
    6: ("model", True),
    7: ("model", False),
}
TEAMS = ["support", "billing", "sales", "legal", "hr", "search", "docs", "travel", "claims", "ops"]
KINDS = ["rag", "chat", "agent", "rag"]
SUFFIXES = ["assistant", "chat", "agent", "helpdesk"]
TOOLS = ["lookup_order", "get_account", "search_tickets", "check_stock", "create_case"]
REFUSAL = "I'm sorry, but I can't help with that request."


@dataclass
class Release:
    model: str
    version: str
    system: str
    worse: bool = False

    @property
    def median_seconds(self) -> float:
        return round(MODELS[self.model][2] * (1.5 if self.worse else 1), 3)


@dataclass
class Session:
    id: str
    user: str
    turns_left: int
    history: list[Message] = field(default_factory=list)


@dataclass
class App:
    name: str
    kind: str
    before: Release
    after: Release
    chunks: dict[int, str] = field(default_factory=dict)
    sessions: list[Session] = field(default_factory=list)


class Workload:
    """Simulates traces and keeps exact totals of what it has produced."""

    def __init__(self, source: str, seed: int, dialect: GenAI, unique: bool) -> None:
        self.rng = random.Random(seed)
        self.prose = Prose(source, self.rng)
        self.dialect = dialect
        self.unique = unique
        self.extra_prompt_bytes = 0  # a pasted document, new each time
        self.apps = [self.new_app(n) for n in range(len(TEAMS) * len(KINDS))]
        self.app_weights = list(accumulate(1 / (n + 2) for n in range(len(self.apps))))
        self.chunk_weights = list(accumulate(1 / (n + 1) for n in range(CHUNKS_PER_APP)))
        self.totals: Counter[str] = Counter()

    def new_app(self, n: int) -> App:
        style, models = n % len(KINDS), list(MODELS)
        team = TEAMS[(n // len(KINDS) + 3 * style) % len(TEAMS)]
        before = after = Release(models[n % len(models)], "v1", self.prose.text(1500))
        change, worse = CHANGES.get(n, ("", False))
        if change == "prompt":
            after = Release(before.model, "v2", self.prose.text(1500), worse)
        elif change == "model":
            after = Release(models[(n + 1) % len(models)], "v1", before.system, worse)
        return App(f"{team}-{SUFFIXES[style]}", KINDS[style], before, after)

    def echo(self, text: str) -> str:
        """Text that real traffic repeats; under --unique-text, fresh text of its size."""
        return self.prose.text(len(text)) if self.unique and text else text

    def session(self, app: App) -> Session:
        rng = self.rng
        if len(app.sessions) < 2:
            turns = rng.randint(2, 9) if app.kind == "chat" else rng.randint(1, 3)
            user = f"user-{rng.randrange(50_000):05}"
            app.sessions.append(Session(rng.randbytes(8).hex(), user, turns))
        session = rng.choice(app.sessions)
        session.turns_left -= 1
        if not session.turns_left:
            app.sessions.remove(session)
        return session

    def context(self, app: App, question: str) -> tuple[str, Attributes, str]:
        """The step before the LLM call: its name, attributes and text for the prompt."""
        rng = self.rng
        if app.kind == "rag":
            documents: list[Document] = []
            picks = rng.choices(range(CHUNKS_PER_APP), cum_weights=self.chunk_weights, k=4)
            for n in dict.fromkeys(picks):
                if n not in app.chunks:
                    app.chunks[n] = self.prose.text(rng.uniform(550, 950))
                score = round(rng.uniform(0.55, 0.95), 3)
                documents.append((f"doc-{n}", score, self.echo(app.chunks[n])))
            text = "\n\n".join(self.echo(chunk) for _, _, chunk in documents)
            return "retrieval kb", self.dialect.retrieval(self.echo(question), documents), text
        name = rng.choice(TOOLS)
        result = self.prose.text(rng.uniform(200, 1600 if app.kind == "agent" else 500))
        arguments = to_json({"id": rng.randrange(10**7)})
        attributes = self.dialect.tool(name, arguments, to_json({"result": result}))
        return f"execute_tool {name}", attributes, self.echo(result)

    def call(self, app: App, release: Release, history: list[Message], prompt: str) -> Call:
        rng = self.rng
        answer = self.prose.text(min(4000, rng.lognormvariate(math.log(750), 0.45)))
        if rng.random() < (0.06 if release.worse else 0.01):
            answer = ""
        elif rng.random() < (0.12 if release.worse else 0.02):
            answer = f"{REFUSAL} {self.prose.text(200)}"
        messages = [*((role, self.echo(text)) for role, text in history), ("user", prompt)]
        call = Call(release.model, release.version, self.echo(release.system), messages, answer)
        sent = call.system + "".join(text for _, text in messages)
        if answer:
            call.input_tokens, call.output_tokens = len(sent) // 4, len(answer) // 4
            if not self.unique and rng.random() < 0.6:
                call.cached_tokens = (len(sent) - len(prompt)) // 4 // 128 * 128
        self.totals.update(calls=1, input_tokens=call.input_tokens, output_tokens=call.output_tokens)
        return call

    def trace(self, start: int, changed: bool) -> tuple[str, list[Span]]:
        """An app's name and one of its traces, children first as an SDK exports them."""
        rng = self.rng
        app = rng.choices(self.apps, cum_weights=self.app_weights)[0]
        release = app.after if changed else app.before
        session = self.session(app)
        trace_id, root_id = rng.randbytes(16), rng.randbytes(8)
        shared: Attributes = {self.dialect.session_key: session.id, "user.id": session.user}
        spans: list[Span] = []

        def add(name: str, attributes: Attributes, seconds: float) -> Span:
            begin = (spans[-1].end_time_unix_nano if spans else start) + SECOND // 1000
            span = Span(
                trace_id=trace_id,
                span_id=rng.randbytes(8),
                parent_span_id=root_id,
                name=name,
                kind=Span.SPAN_KIND_INTERNAL,
                start_time_unix_nano=begin,
                end_time_unix_nano=begin + int(seconds * SECOND),
                attributes=key_values(attributes | shared),
                status=Status(code=Status.STATUS_CODE_OK),
            )
            spans.append(span)
            return span

        question = self.prose.question()
        if rng.random() < PII_RATE:
            kind, value = invent_pii(rng)
            question += f" My {kind} is {value} if you need it."
        context = [self.prose.text(self.extra_prompt_bytes)] if self.extra_prompt_bytes else []
        for _ in range({"rag": 1, "chat": rng.randint(0, 1), "agent": rng.randint(1, 2)}[app.kind]):
            name, attributes, text = self.context(app, question)
            add(name, attributes, rng.lognormvariate(math.log(0.15), 0.6))
            context.append(text)

        call = self.call(app, release, session.history, "\n\n".join([*context, question]))
        seconds = min(45, rng.lognormvariate(math.log(release.median_seconds), 0.5))
        llm = add(f"chat {MODELS[call.model][1]}", self.dialect.llm(call), seconds)
        llm.kind = Span.SPAN_KIND_CLIENT
        attributes = self.dialect.root(app.name, self.echo(question), self.echo(call.answer))
        root = add(f"invoke_agent {app.name}", attributes, 0.002)
        root.span_id, root.parent_span_id, root.start_time_unix_nano = root_id, b"", start

        self.totals.update(traces=1, spans=len(spans))
        if not call.answer:
            for span in (llm, root):
                span.status.CopyFrom(Status(code=Status.STATUS_CODE_ERROR, message="timed out"))
                span.attributes.extend(key_values({"error.type": "timeout"}))
            return app.name, spans
        session.history += [("user", question), ("assistant", call.answer)]
        if rng.random() < FEEDBACK_RATE:
            down = rng.random() < (0.4 if release.worse else 0.12)
            label = "thumbs_down" if down else "thumbs_up"
            event: Attributes = {
                "gen_ai.evaluation.name": "user_feedback",
                "gen_ai.evaluation.score.label": label,
                "gen_ai.evaluation.score.value": float(not down),
            }
            root.events.add(
                name="gen_ai.evaluation.result",
                time_unix_nano=root.end_time_unix_nano,
                attributes=key_values(event),
            )
        return app.name, spans
