"""Plays one scripted conversation as OTLP/JSON spans in the GenAI conventions."""

from __future__ import annotations

import json
import math
from random import Random
from typing import Any

from spanloom_cli.demo.script import App, Release, Tool, Turn

Json = dict[str, Any]

GIVEN_NAMES = ("Maria", "James", "Priya", "Chen", "Amara", "Lukas", "Sofia", "Omar")
FAMILY_NAMES = ("Garcia", "Smith", "Sharma", "Wang", "Okafor", "Weber", "Rossi", "Haddad")
CITIES = ("Berlin", "Chicago", "Lisbon", "Mumbai", "Osaka", "Toronto")
CUSTOMERS = ("example-retail", "example-health", "example-bank", "example-media")
REFUSAL = "I'm sorry, but I can't help with that request."
CACHE_HIT_RATE = 0.7
SHORTEST_CACHED_PROMPT = 1024
CHARACTERS_PER_TOKEN = 4
VALUE_FIELDS = {str: "stringValue", int: "intValue", float: "doubleValue"}
STATUS_ERROR = 2


def key_values(attributes: Json) -> list[Json]:
    return [{"key": key, "value": {VALUE_FIELDS[type(value)]: value}} for key, value in attributes.items()]


def _message(role: str, text: str) -> Json:
    return {"role": role, "parts": [{"type": "text", "content": text}]}


class Player:
    def __init__(self, rng: Random, app: App, release: Release, start: float) -> None:
        self._rng, self._app, self._release, self._clock = rng, app, release, start
        given, family = rng.choice(GIVEN_NAMES), rng.choice(FAMILY_NAMES)
        self._blanks = {
            "name": f"{given} {family}",
            "email": f"{given}.{family}@example.com".lower(),
            "city": rng.choice(CITIES),
            "order": f"A-{rng.randrange(10_000, 100_000)}",
            "days": rng.randint(3, 12),
            "amount": rng.randint(60, 190),
        }
        user = rng.randrange(400)
        self._context = {
            "gen_ai.conversation.id": rng.randbytes(8).hex(),
            "user.id": f"user-{user}",
            "customer.id": CUSTOMERS[user % len(CUSTOMERS)],
        }
        self._history: list[Json] = []
        self._spans: list[Json] = []
        self._trace_id = self._root_id = ""

    def play(self) -> list[Json]:
        for turn in self._rng.choice(self._app.conversations).turns:
            if self._request(turn) in (None, REFUSAL):
                break
            self._clock += self._rng.uniform(10, 60)
        return self._spans

    def _request(self, turn: Turn) -> str | None:
        rng, release, started = self._rng, self._release, self._clock
        self._trace_id, self._root_id = rng.randbytes(16).hex(), rng.randbytes(8).hex()
        question = turn.question.format_map(self._blanks)
        if turn.documents:
            self._retrieve(question, turn.documents)
        self._history.append(_message("user", "\n\n".join([*turn.documents, question])))
        if turn.tool:
            self._use_tool(turn.tool)

        answer = REFUSAL if rng.random() < release.refusals else turn.answer.format_map(self._blanks)
        reply = None if rng.random() < release.errors else _message("assistant", answer)
        self._call_model(reply, "stop")

        exchange = {"gen_ai.input.messages": json.dumps([_message("user", question)])}
        if reply:
            exchange["gen_ai.output.messages"] = json.dumps([reply])
        root = self._add("invoke_agent", self._app.name, exchange, 0.004, failed=not reply)
        root |= {"spanId": self._root_id, "parentSpanId": "", "startTimeUnixNano": int(started * 1e9)}
        if reply and rng.random() < release.feedback:
            root["events"] = [self._thumb(down=rng.random() < release.thumbs_down)]
        return answer if reply else None

    def _retrieve(self, question: str, passages: list[str]) -> None:
        found = [{"content": text, "score": round(self._rng.uniform(0.7, 0.95), 2)} for text in passages]
        attributes = {"gen_ai.retrieval.query.text": question, "gen_ai.retrieval.documents": json.dumps(found)}
        self._add("retrieval", "knowledge-base", attributes, self._around(0.12))

    def _use_tool(self, tool: Tool) -> None:
        arguments, result = (
            {key: value.format_map(self._blanks) for key, value in fields.items()}
            for fields in (tool.arguments, tool.result)
        )
        call_id = f"call_{self._rng.randbytes(6).hex()}"
        call = {"type": "tool_call", "id": call_id, "name": tool.name, "arguments": arguments}
        self._call_model({"role": "assistant", "parts": [call]}, "tool_call")
        attributes = {
            "gen_ai.tool.name": tool.name,
            "gen_ai.tool.call.arguments": json.dumps(arguments),
            "gen_ai.tool.call.result": json.dumps(result),
        }
        self._add("execute_tool", tool.name, attributes, self._around(0.6))
        response = {"type": "tool_call_response", "id": call_id, "response": result}
        self._history.append({"role": "tool", "parts": [response]})

    def _call_model(self, reply: Json | None, finish_reason: str) -> None:
        release, sent = self._release, json.dumps(self._history)
        attributes: Json = {
            "gen_ai.provider.name": release.provider,
            "gen_ai.request.model": release.model,
            "gen_ai.prompt.name": self._app.name,
            "gen_ai.prompt.version": release.prompt_version,
            "gen_ai.system_instructions": json.dumps([{"type": "text", "content": release.system}]),
            "gen_ai.input.messages": sent,
        }
        if reply:
            cached = release.context_tokens >= SHORTEST_CACHED_PROMPT and self._rng.random() < CACHE_HIT_RATE
            attributes |= {
                "gen_ai.output.messages": json.dumps([reply | {"finish_reason": finish_reason}]),
                "gen_ai.usage.input_tokens": release.context_tokens
                + len(release.system + sent) // CHARACTERS_PER_TOKEN,
                "gen_ai.usage.cache_read.input_tokens": release.context_tokens if cached else 0,
                "gen_ai.usage.output_tokens": len(json.dumps(reply["parts"])) // CHARACTERS_PER_TOKEN,
            }
            self._history.append(reply)
        self._add("chat", release.model, attributes, self._around(release.seconds), failed=not reply)

    def _thumb(self, down: bool) -> Json:
        score = {
            "gen_ai.evaluation.name": "user_feedback",
            "gen_ai.evaluation.score.label": "thumbs_down" if down else "thumbs_up",
        }
        moment = int(self._clock * 1e9)
        return {"name": "gen_ai.evaluation.result", "timeUnixNano": moment, "attributes": key_values(score)}

    def _around(self, median: float) -> float:
        return self._rng.lognormvariate(math.log(median), 0.4)

    def _add(self, operation: str, target: str, attributes: Json, seconds: float, failed: bool = False) -> Json:
        attributes = {"gen_ai.operation.name": operation} | attributes | self._context
        span: Json = {
            "traceId": self._trace_id,
            "spanId": self._rng.randbytes(8).hex(),
            "parentSpanId": self._root_id,
            "name": f"{operation} {target}",
            "startTimeUnixNano": int(self._clock * 1e9),
            "endTimeUnixNano": int((self._clock + seconds) * 1e9),
            "attributes": key_values(attributes | ({"error.type": "RateLimitError"} if failed else {})),
            "status": {"code": STATUS_ERROR, "message": "The provider answered 429."} if failed else {},
        }
        self._clock += seconds
        self._spans.append(span)
        return span
