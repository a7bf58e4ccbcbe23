import base64
import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from spanloom_core.access import Role
from spanloom_core.control.projects import save_settings
from spanloom_core.project_settings import ProjectSettings
from tests.support.otlp import chat_span, span, trace_request
from tests.support.warehouse import eventually

JSON = {"Content-Type": "application/json"}
GZIP = {"Content-Encoding": "gzip"}


def gaps(caller):
    window = 'start: "2020-01-01T00:00:00Z", end: "2040-01-01T00:00:00Z"'
    found = {}
    for gap in caller.query(f"{{ gaps({window}) {{ reason count }} }}")["gaps"]:
        found[gap["reason"]] = found.get(gap["reason"], 0) + gap["count"]
    return found


def test_every_form_of_a_request_gives_the_same_single_span(tenant):
    sent = chat_span(trace_id="ab" * 16, span_id="cd" * 8)
    as_json = trace_request([sent], encoding="json").replace(b"ab" * 16, b"AB" * 16)
    tenant.send(trace_request([sent]))
    first = tenant.trace(sent.trace_id)
    forms = [
        (as_json, {"Content-Type": "application/json; charset=utf-8"}),
        (gzip.compress(as_json), JSON | GZIP),
        (gzip.compress(as_json[:50]) + gzip.compress(as_json[50:]), JSON | GZIP),
        (iter([as_json[:50], as_json[50:]]), JSON),
    ]
    for body, headers in forms:
        reply = tenant.post("/v1/traces", body, headers)
        assert (reply.status_code, reply.json()) == (200, {})
        assert tenant.trace(sent.trace_id) == first
    assert (first["id"], first["spanCount"], first["usage"]["inputTokens"]) == ("ab" * 16, 1, 100)


def test_the_langfuse_path_takes_the_key_as_its_secret(tenant):
    sent = span()
    basic = base64.b64encode(f"pk-anything:{tenant.key}".encode()).decode()
    headers = {"Authorization": f"Basic {basic}"} | GZIP
    assert tenant.post("/api/public/otel/v1/traces", gzip.compress(trace_request([sent])), headers).status_code == 200
    assert tenant.trace(sent.trace_id)["spanCount"] == 1


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", "Basic !!!", "Basic /w==", "Token x"])
def test_a_request_without_a_valid_key_gets_401(platform, authorization):
    reply = platform.admin.post("/v1/traces", trace_request([span()]), {"Authorization": authorization})
    assert reply.status_code == 401
    assert "valid key" in Status.FromString(reply.content).message


def test_a_key_that_may_not_write_to_one_project_gets_403(platform, tenant):
    for caller in (platform.admin, platform.caller(tenant.project, Role.VIEWER)):
        assert caller.post("/v1/traces", trace_request([span()])).status_code == 403


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"\xff\xff\xff", {}, 400),
        (b'{"resourceSpans": [', JSON, 400),
        (b"[" * 100_000, JSON, 400),
        (gzip.compress(trace_request([span()]))[:-9], GZIP, 400),
        (b"not gzip", GZIP, 400),
        (b"", {}, 200),
        (b"{}", JSON, 200),
        (b"{}", {"Content-Type": "text/plain"}, 415),
        (b"{}", JSON | {"Content-Encoding": "br"}, 415),
    ],
    ids=range(9),
)
def test_the_status_follows_the_specification(tenant, body, headers, status):
    reply = tenant.post("/v1/traces", body, headers)
    assert reply.status_code == status
    assert "Retry-After" not in reply.headers


def test_a_body_over_the_limit_gets_413_however_it_is_sent(platform, tenant):
    body = bytes(platform.settings.max_request_bytes + 1)
    for content, headers in ((body, {}), (iter([body]), {}), (gzip.compress(body, 1), GZIP)):
        assert tenant.post("/v1/traces", content, headers).status_code == 413
    assert eventually(lambda: gaps(tenant) == {"TOO_LARGE": 3})


def test_a_bad_span_is_rejected_alone_and_counted(tenant):
    good = span()
    reply = tenant.send(trace_request([span(trace_id=b"short"), good]))
    partial = ExportTraceServiceResponse.FromString(reply.content).partial_success
    assert (partial.rejected_spans, bool(partial.error_message)) == (1, True)
    assert tenant.trace(good.trace_id)["spanCount"] == 1
    assert eventually(lambda: gaps(tenant)) == {"BAD_SPAN": 1}


def test_awkward_characters_reach_the_reader(tenant):
    root = chat_span(answer="a\0b", name="nul\0name")
    spans = [root, chat_span(parent=root, answer="ok HALF"), chat_span(parent=root, answer="fine 🙂")]
    tenant.send(trace_request(spans, encoding="json").replace(b"HALF", rb"\ud83d"), content_type="application/json")
    answers = {node["output"][0]["content"] for node in tenant.trace(root.trace_id)["spans"]["nodes"]}
    assert answers == {"a\0b", "ok \ufffd", "fine 🙂"}


def test_an_inline_image_is_not_stored_but_its_call_is(platform, tenant):
    image = base64.b64encode(bytes(range(256)) * 6000).decode()
    sent = chat_span(prompt=f"describe this data:image/png;base64,{image}")
    tenant.send(trace_request([sent]))
    trace = tenant.trace(sent.trace_id)
    assert "describe this" in json.dumps(trace)
    assert len(json.dumps(trace)) < 2000
    assert trace["usage"]["costUsd"] == "0.000027"


def test_small_requests_share_inserts(platform, tenant):
    with ThreadPoolExecutor(50) as clients:
        list(clients.map(tenant.send, [trace_request([chat_span()]) for _ in range(200)]))
    (stored,) = platform.stores.warehouse.rows(
        "SELECT count() AS spans, uniqExact(ingested_at) AS inserts FROM bronze.spans WHERE project = {project:String}",
        {"project": tenant.project},
    )
    assert stored["spans"] == 200
    assert stored["inserts"] < 100


def test_a_flooding_project_gets_429_and_its_neighbour_does_not(platform, tenant):
    save_settings(platform.stores.control, tenant.project, ProjectSettings(spans_per_second=1))
    neighbour = platform.new_project()
    flood = trace_request([span() for _ in range(100)])
    tenant.send(flood)
    refused = tenant.post("/v1/traces", flood)
    assert refused.status_code == 429
    assert 1 <= int(refused.headers["Retry-After"]) <= 10
    for _ in range(3):
        neighbour.send(flood)
    assert eventually(lambda: gaps(tenant)) == {"OVER_QUOTA": 1}
    assert gaps(neighbour) == {}
    assert (
        f'spanloom_gaps_total{{project="{tenant.project}",reason="over_quota"}} 1' in platform.http.get("/metrics").text
    )
