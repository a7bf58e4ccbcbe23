import pytest

from spanloom_core.text.content import Text, merge_log_text
from spanloom_ingestion.otlp import read_request
from tests.support.otlp import event, feedback_event, log_record, logs_request, span
from tests.support.reading import read_spans

AT = 1_790_000_000 * 10**9
CALL = span()
QUESTION = {"role": "user", "content": "Why?"}
ANSWER = {"role": "assistant", "content": "Because."}


def read_logs(*records, encoding="protobuf"):
    return read_request(logs_request(records, encoding=encoding), "logs", encoding)


@pytest.mark.parametrize("encoding", ["protobuf", "json"])
def test_message_records_become_input_and_output(encoding):
    asked, answered = read_logs(
        log_record("gen_ai.user.message", {"content": "Why?"}, {"gen_ai.system": "openai"}, of=CALL),
        log_record("", {"index": 0, "message": {"content": "Because."}}, {"event.name": "gen_ai.choice"}, of=CALL),
        encoding=encoding,
    ).batch.logs
    assert (asked.trace_id, asked.span_id, asked.app) == (CALL.trace_id, CALL.span_id, "test-app")
    assert (asked.text, answered.text) == (Text(input=[QUESTION]), Text(output=[ANSWER]))


def test_usage_and_user_in_a_details_record_are_not_kept_as_text():
    attributes = {
        "gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": "Why?"}]}],
        "gen_ai.usage.input_tokens": 12,
        "user.id": "user-7",
    }
    [log] = read_logs(log_record("gen_ai.client.inference.operation.details", None, attributes, of=CALL)).batch.logs
    assert (log.text, log.user) == (Text(input=[QUESTION]), "user-7")


def test_any_other_record_becomes_an_event_without_the_user():
    [log] = read_logs(log_record("", "cache miss", {"key": 7, "user_id": "user-7"}, of=CALL, at=AT)).batch.logs
    assert log.user == "user-7"
    assert log.text.events == [
        {"name": "log", "time": "2026-09-21T14:13:20.000000+00:00", "attributes": {"key": 7, "body": "cache miss"}}
    ]


def test_a_record_without_a_trace_is_rejected_alone():
    reading = read_logs(log_record("", "lost"), log_record("", "kept", of=CALL))
    assert (len(reading.batch.logs), reading.rejected) == (1, 1)
    assert "never be read or erased" in reading.reason


def test_records_with_one_timestamp_keep_their_order():
    logs = read_logs(*(log_record("gen_ai.user.message", text, of=CALL, at=AT) for text in "cab")).batch.logs
    assert [log.time_ns for log in logs] == [AT, AT + 1, AT + 2]


def test_logs_fill_only_the_side_that_the_span_lacks():
    own = Text(input=[{"role": "user", "content": "Mine"}], attributes={"a": 1})
    merged = merge_log_text(own, [Text(input=[QUESTION]), Text(output=[ANSWER])])
    assert merged == Text(input=own.input, output=[ANSWER], attributes={"a": 1})
    assert own.output is None


def test_repeated_logs_do_not_double_a_conversation():
    turns = [QUESTION, ANSWER, QUESTION]
    each_sent_twice = [Text(input=[message]) for message in turns for _ in range(2)]
    assert merge_log_text(None, [*each_sent_twice, Text(input=turns)]).input == turns


def test_events_of_span_and_logs_are_merged_in_time_order():
    first, second = ({"name": "e", "time": f"2026-01-01T00:00:0{n}.000000+00:00", "attributes": {}} for n in (1, 2))
    assert merge_log_text(Text(events=[second]), [Text(events=[first])]).events == [first, second]


def test_thumbs_are_one_and_zero():
    rated = span(events=[feedback_event(up=True), feedback_event(up=False)])
    scores = read_spans([rated]).batch.scores
    assert [(score.name, score.value, score.span_id) for score in scores] == [
        ("user_feedback", 1, rated.span_id),
        ("user_feedback", 0, rated.span_id),
    ]


@pytest.mark.parametrize(("value", "expected"), [(0.5, 0.5), (0, 0), (float("nan"), None), ("high", None)])
def test_a_score_is_a_finite_number_or_none_on_spans_and_in_logs(value, expected):
    attributes = {
        "gen_ai.evaluation.name": "relevance",
        "gen_ai.evaluation.score.value": value,
        "gen_ai.evaluation.explanation": "It strays.",
    }
    of_span = read_spans([span(events=[event("gen_ai.evaluation.result", attributes)])]).batch
    of_log = read_logs(log_record("gen_ai.evaluation.result", None, attributes, of=CALL)).batch
    assert [score.value for score in of_span.scores + of_log.scores] == [expected, expected]
    for text in (of_span.spans[0].text, of_log.logs[0].text):
        assert text.events[0]["attributes"]["gen_ai.evaluation.explanation"] == "It strays."
