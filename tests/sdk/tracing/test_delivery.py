import json
import logging
import socket
import threading
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from opentelemetry.instrumentation.utils import is_http_instrumentation_enabled

import spanloom
from spanloom import FlushReport
from tests.support.collector import HANG
from tests.support.warehouse import eventually


def record(count, input=None):
    for number in range(count):
        with spanloom.step(f"step {number}", input):
            pass


def drops(collector):
    return [(drop["reason"], drop["count"]) for report in collector.mutations for drop in report["drops"]]


def test_spans_are_sent_in_the_background_untraced_and_unlogged(start, collector, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    seen, send = set(), httpx.Client.send

    def watched(*arguments, **options):
        seen.add((threading.current_thread().name, is_http_instrumentation_enabled()))
        return send(*arguments, **options)

    monkeypatch.setattr(httpx.Client, "send", watched)
    start()
    with spanloom.step("answer"):
        spanloom.feedback(True)
        spanloom.capture("questions", "Why?")
    eventually(lambda: len(collector.taken) == 3)
    assert (seen, collector.keys, caplog.records) == ({("spanloom-sender", False)}, {"Bearer test-key"}, [])


def test_an_outage_is_ridden_out_and_each_span_arrives_once(start, collector, caplog):
    collector.status = 503
    start()
    record(3)
    assert spanloom.flush(0.3) == FlushReport(unsent=3)
    collector.status = 200
    assert spanloom.flush()
    assert (collector.names, collector.mutations, caplog.records) == (["step 0", "step 1", "step 2"], [], [])


def test_a_flush_towards_a_platform_that_hangs_returns_and_says_what_is_unsent(start, collector):
    collector.status = HANG
    start()
    record(5)
    report = spanloom.flush(0.2)
    assert (report, bool(report)) == (FlushReport(unsent=5), False)
    record(2)  # the thread is still waiting, and the app is not
    assert spanloom.flush(0).unsent == 7


def test_a_flush_does_not_wait_where_nothing_listens(start):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        start(url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        record(1)
        assert spanloom.flush(float("inf")) == FlushReport(unsent=1)
        spanloom.shutdown()


@pytest.mark.parametrize(("bound", "kept"), [({"max_buffer_records": 4}, 4), ({"max_buffer_bytes": 350_000}, 3)])
def test_a_full_buffer_drops_and_the_count_arrives_once_the_platform_is_back(start, collector, bound, kept):
    collector.status = 503
    start(**bound)
    record(10, "x" * 100_000)
    assert spanloom.flush(0.05) == FlushReport(unsent=kept, dropped=10 - kept)
    collector.status = 200
    assert spanloom.flush()
    assert len(collector.spans) == kept
    assert {reason for reason, _ in drops(collector)} == {"BUFFER_FULL"}
    assert sum(count for _, count in drops(collector)) == 10 - kept


def test_a_429_drops_without_a_retry_and_is_reported_for_the_minute_it_hit_under_one_id(start, collector):
    collector.status = 429
    library, then = start(), datetime(2026, 3, 1, 12, 5, tzinfo=UTC)
    for _ in range(2):
        library.start_span("old").end(int((then + timedelta(seconds=30)).timestamp() * 1e9))
    assert spanloom.flush() == FlushReport(dropped=2)
    collector.status = 200
    assert spanloom.flush()
    assert [path for path, _ in collector.attempts] == ["/v1/traces", "/graphql", "/graphql"]
    assert collector.attempts[1] == collector.attempts[2]
    (report,) = collector.mutations
    assert report["app"] == "shop"
    assert report["drops"] == [{"minute": then.isoformat(), "reason": "OVER_QUOTA", "count": 2}]


def test_a_wrong_key_is_named_once(start, collector, caplog):
    collector.status = 401
    start()
    for _ in range(3):
        record(1)
        assert spanloom.flush() == FlushReport(dropped=1)
    (warning,) = caplog.messages
    assert "401" in warning
    assert "test-key" not in warning


def test_a_batch_that_is_too_large_is_split_and_only_the_culprit_is_lost(start, collector):
    collector.answer = lambda path, body: 413 if len(body) > 50_000 else 200
    start()
    record(3, "x" * 20_000)
    record(1, "x" * 60_000)
    assert spanloom.flush() == FlushReport(dropped=1)
    assert (len(collector.spans), drops(collector)) == (3, [("REFUSED", 1)])


def test_values_that_protobuf_refuses_lose_no_span(start, collector, caplog):
    start().start_span("half \ud83d", attributes={"text": "é\ud83d", "numbers": [2**70]}).end()
    assert spanloom.flush()
    (span,) = collector.spans
    assert (span.name, span.attributes[0].value.string_value, caplog.records) == ("half �", "é�", [])


def test_every_span_of_many_threads_is_sent_or_counted(start, collector):
    start(max_buffer_records=50)
    threads = [threading.Thread(target=record, args=(200,)) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    report = spanloom.flush(30)
    assert len({span.span_id for span in collector.spans}) + report.dropped == 1200
    assert sum(count for _, count in drops(collector)) == report.dropped


def test_init_twice_sends_once_and_new_settings_take_over(start, collector):
    start()
    start()
    record(1)
    start(app="till")
    record(1)
    assert spanloom.flush()
    attributes = [pair for resource in collector.resource_spans for pair in resource.resource.attributes]
    assert [pair.value.string_value for pair in attributes if pair.key == "service.name"] == ["shop", "till"]


def test_with_no_key_spans_wait_for_a_local_platform_to_start(start, collector, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("SPANLOOM_DATA_DIR", str(tmp_path))
    start(key=None)
    record(1)
    assert (spanloom.flush(), collector.attempts) == (FlushReport(unsent=1), [])
    written = tmp_path / "connection.json"
    written.write_text(json.dumps({"url": collector.url, "ingest_key": "local"}))
    written.chmod(0o600)
    assert spanloom.flush()
    assert (collector.keys, len(caplog.records)) == ({"Bearer local"}, 1)


def test_bad_scores_are_named_and_not_sent(spanloom_spans, caplog):
    spanloom.feedback(True)
    spanloom.score("x", 1, trace_id="not an id")
    with spanloom.step("answer") as step:
        spanloom.score("x", float("nan"))
        spanloom.feedback("meh")
        before = time.time_ns()
        spanloom.feedback("down")
    (score,) = spanloom_spans.scores
    assert (score.value, score.trace_id, score.span_id) == (0, step.trace_id, step.span_id)
    assert score.time_ns >= before
    assert len(caplog.records) == 3
