from collections import Counter

import pytest

from spanloom_core.control.projects import advance_text_epoch, get_project
from spanloom_core.errors import StoreUnavailableError
from spanloom_core.text.reader import read_span_text
from spanloom_ingestion.otlp import read_request
from spanloom_ingestion.pipeline.previews import PREVIEW_BYTES
from spanloom_ingestion.pipeline.writer import Pipeline
from tests.support.otlp import chat_span, span, trace_request

LONG = "The parcel is held at the depot and should arrive within two working days. " * 4


@pytest.fixture
def store(stores, project):
    pipeline = Pipeline(stores)

    def store(*spans, **request):
        batch = read_request(trace_request(spans, **request), "traces", "protobuf").batch
        return pipeline.store(get_project(stores.control, project), batch)

    return store


@pytest.fixture
def select(stores, project):
    return lambda columns, table: stores.warehouse.rows(
        f"SELECT {columns} FROM bronze.{table} WHERE project = {{project:String}}", {"project": project}
    )


def answer_of(stores, project, sent):
    texts = read_span_text(stores, get_project(stores.control, project), sent.trace_id, [sent.span_id])
    return texts[sent.span_id].own["output"][0]["content"]


def test_repeated_text_is_stored_once(stores, project, store, select):
    spans = [chat_span(answer=LONG) for _ in range(3)]
    store(*spans[:2])
    store(spans[2])
    assert set(Counter(row["hash"] for row in select("hash", "text_index")).values()) == {1}
    assert len(select("DISTINCT pack", "text_index")) == 1
    assert [answer_of(stores, project, sent) for sent in spans] == [LONG] * 3


def test_a_part_whose_write_failed_is_not_remembered(stores, project, store):
    blocker = stores.settings.data_dir / "text" / project
    blocker.parent.mkdir(exist_ok=True)
    blocker.touch()
    sent = chat_span(answer=LONG)
    with pytest.raises(StoreUnavailableError):
        store(sent)
    blocker.unlink()
    store(sent)
    assert answer_of(stores, project, sent) == LONG


def test_parts_are_stored_again_once_text_has_been_removed(stores, project, store, select):
    store(chat_span(answer=LONG))
    with stores.control.begin() as connection:
        advance_text_epoch(connection, project)
    store(chat_span(answer=LONG))
    assert len(select("DISTINCT pack", "text_index")) == 2


@pytest.mark.parametrize("shift", range(0, 24, 4))
def test_a_preview_is_redacted_before_it_is_shortened(store, select, shift):
    store(chat_span(prompt="é" * ((PREVIEW_BYTES - shift) // 2) + " 4111 1111 1111 1111 is my card"))
    (row,) = select("input_preview, length(input_preview) AS size", "span_text")
    assert row["input_preview"].startswith("é")
    assert "4" not in row["input_preview"]
    assert row["size"] <= PREVIEW_BYTES


def test_redacted_labels_still_tell_conversations_apart(store, select):
    emails = ["pat@example.com", "pat@example.com", "sam@example.com"]
    store(*(span(f"reply to {email}", {"session.id": email}) for email in emails))
    rows = select("name, conversation_id", "spans")
    assert {row["name"] for row in rows} == {"reply to <EMAIL_ADDRESS>"}
    assert sorted(Counter(row["conversation_id"] for row in rows).values()) == [1, 2]
    assert "example.com" not in str(rows)


def test_app_model_and_version_names_are_never_redacted(store, select):
    call = chat_span(model="claude-demo@20260101", attributes={"gen_ai.prompt.version": "10.2.3.4"})
    store(span("invoke_agent Maria Garcia"), call, app="Maria Garcia")
    assert {tuple(row.values()) for row in select("name, app, model, prompt_version", "spans")} == {
        ("invoke_agent Maria Garcia", "Maria Garcia", "", ""),
        ("chat claude-demo@20260101", "Maria Garcia", "claude-demo@20260101", "10.2.3.4"),
    }
