import json
from datetime import timedelta

import pytest

from spanloom_core.access import Role
from spanloom_core.control.projects import save_settings
from spanloom_core.control.tables import now
from spanloom_core.project_settings import ProjectSettings
from spanloom_ingestion.otlp import read_request
from spanloom_ingestion.privacy.maintenance import maintain
from spanloom_ingestion.privacy.probe import planted_values
from tests.support import stored
from tests.support.otlp import (
    Span,
    captures,
    chat_span,
    event,
    key_values,
    log_record,
    logs_request,
    span,
    trace_request,
)

CAPTURES = captures()
KNOWN = [trace for capture in CAPTURES for trace in capture.traces]
PHRASES = {trace[side] for trace in KNOWN for side in ("input_contains", "output_contains") if trace[side]}
LABELS = ("session.id", "gen_ai.conversation.id", "user.id", "gen_ai.response.id", "gen_ai.tool.name", "error.type")


def send_captures(caller):
    for request in (request for capture in CAPTURES for request in capture.requests):
        caller.send(request.body, request.signal, request.content_type)


def among(values, content):
    return sorted(value for value in values if value.encode() in content)


def tool_exchange(text):
    parts = {
        "assistant": {"type": "tool_call", "id": "c1", "name": "send", "arguments": json.dumps({"to": text})},
        "tool": {"type": "tool_call_response", "id": "c1", "response": f"sent to {text}"},
    }
    return {"gen_ai.input.messages": json.dumps([{"role": role, "parts": [part]} for role, part in parts.items()])}


def test_no_planted_value_is_in_any_table_object_or_log(platform, tenant):
    values = planted_values("planted")
    del values["PERSON"]  # labels are too short to tell a name in
    spans = []
    for value in values.values():
        text = f"please note {value} for later"
        link = Span.Link(trace_id=b"t" * 16, span_id=b"s" * 8, attributes=key_values({"why": text}))
        document = {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": text}
        thrown = event("exception", {"exception.message": text, "exception.stacktrace": text})
        spans += [
            chat_span(prompt=text, answer=text * 9, error=text, events=[thrown, event(text, {text: text})]),
            chat_span(attributes=tool_exchange(text) | dict.fromkeys(LABELS, text) | {"tag.tags": [text]}),
            span(text, document | {text: 1, "custom": [text], "nested": {"deep": text}}, links=[link]),
        ]
        tenant.send(trace_request(spans[-3:], resource={"host.note": text}))
        tenant.send(logs_request([log_record(text, text, {text: text}, of=spans[-1])]), "logs")
    left = stored.everything(platform.stores, tenant.project)
    assert b"please note <EMAIL_ADDRESS> for later" in left
    assert among(values.values(), left) == []


def test_tool_arguments_and_results_are_redacted_and_still_parse(tenant):
    tenant.send(trace_request([sent := chat_span(attributes=tool_exchange("pat@example.com"))]))
    asked, answered = tenant.trace(sent.trace_id)["spans"]["nodes"][0]["input"]
    assert json.loads(asked["tool_calls"][0]["arguments"]) == {"to": "<EMAIL_ADDRESS>"}
    assert answered["content"] == "sent to <EMAIL_ADDRESS>"


def test_no_captured_prompt_reaches_a_viewer(platform, tenant):
    send_captures(tenant)
    left = stored.everything(platform.stores, tenant.project)
    assert among(PHRASES, left) == sorted(PHRASES)
    assert among({value for trace in KNOWN for value in trace["pii"]}, left) == []
    metadata = platform.stores.warehouse.rows(f"SELECT * FROM bronze.spans WHERE project = '{tenant.project}'")
    assert among(PHRASES, str(metadata).encode()) == []
    viewer = platform.caller(tenant.project, Role.VIEWER)
    query = "query($id: ID!) { trace(id: $id) { spans { nodes { name input output attributes events } } } }"
    answers = [viewer.graphql(query, id=trace["trace_id"]) for trace in KNOWN]
    assert all(answer["data"]["trace"]["spans"]["nodes"] for answer in answers)
    assert among(PHRASES, json.dumps(answers, ensure_ascii=False).encode()) == []


@pytest.mark.parametrize("by_app", [False, True])
def test_no_captured_prompt_is_stored_in_metadata_only_mode(platform, tenant, by_app):
    batches = [read_request(r.body, r.signal, r.encoding).batch for capture in CAPTURES for r in capture.requests]
    apps = {span.app for batch in batches for span in batch.spans}
    settings = ProjectSettings(metadata_only_apps=apps) if by_app else ProjectSettings(metadata_only=True)
    save_settings(platform.stores.control, tenant.project, settings)
    send_captures(tenant)
    tenant.send(trace_request([chat_span(prompt="from another app")]))
    left = stored.everything(platform.stores, tenant.project)
    assert among(PHRASES, left) == []
    assert (b"from another app" in left) == by_app


def test_erasure_by_graphql_and_command_and_expiry_by_maintenance(platform, tenant):
    one, other = chat_span(prompt="first secret"), chat_span(prompt="second secret", attributes={"user.id": "u-9"})
    old = chat_span(name="long ago", start=now() - timedelta(days=500))
    tenant.send(trace_request([one, other, old]))
    tenant.query("mutation($id: ID!) { eraseTrace(id: $id, wait: false) { records } }", id=one.trace_id.hex())
    assert tenant.query("{ pendingErasures }") == {"pendingErasures": 1}
    maintain(platform.stores)
    phrases = ("first secret", "second secret", "long ago")
    assert among(phrases, stored.everything(platform.stores, tenant.project)) == ["second secret"]
    assert "removed: 1" in platform.run("erase", "--user", "u-9", "--project", tenant.project).stdout
    assert among(phrases, stored.everything(platform.stores, tenant.project)) == []
    assert tenant.trace(one.trace_id)["usage"]["llmCalls"] == 1
