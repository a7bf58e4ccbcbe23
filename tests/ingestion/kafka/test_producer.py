import random
import subprocess
import sys
from contextlib import closing

import pytest
import zstandard
from confluent_kafka.admin import ConfigResource

from spanloom_core.control.projects import save_settings
from spanloom_core.errors import InvalidInputError, StoreUnavailableError
from spanloom_core.project_settings import ProjectSettings
from spanloom_ingestion.kafka import topics
from spanloom_ingestion.kafka.clients import SkipRepeats, library_log, open_admin
from spanloom_ingestion.kafka.envelope import decode_batch, raw_envelopes
from spanloom_ingestion.kafka.topics import dead_letter_topic, wait_for_workers, worker_lag
from tests.support.kafka import MockBroker, messages_in, needs_real_broker, wait_until_consumed


def noise(compressed_bytes):
    """Lower-case words that hardly compress and hold nothing to redact."""
    letters = random.Random(1).randbytes(compressed_bytes * 2)
    return letters.translate(bytes(b"bcdfghjklmnpqrstvwxz "[byte % 21] for byte in range(256))).decode()


def sent(path):
    envelopes = raw_envelopes(path.settings)
    messages = messages_in(path.settings, path.settings.kafka_topic)
    return {message.key(): decode_batch(envelopes.open(message.value())[1]) for message in messages}


def test_each_trace_is_one_message_keyed_by_its_id(path):
    first, other = path.span(), path.span()
    second = path.span(trace_id=first.trace_id)
    path.send(first, other, second)
    assert {key: batch.spans for key, batch in sent(path).items()} == {
        first.trace_id: [first, second],
        other.trace_id: [other],
    }
    assert (worker_lag(path.settings), wait_for_workers(path.settings, seconds=0)) == (2, False)


def test_a_message_shows_neither_text_nor_metadata(path):
    path.send(path.span("Write to ada@example.com"))
    (message,) = messages_in(path.settings, path.settings.kafka_topic)
    assert not message.headers()
    for plain in (b"example.com", b"support", path.project.encode(), zstandard.FRAME_HEADER):
        assert plain not in message.value()


def test_text_of_a_metadata_only_app_never_reaches_kafka(path):
    save_settings(path.stores.control, path.project, ProjectSettings(metadata_only_apps={"payroll"}))
    path.send(path.span("Secret", app="payroll"), path.span("Hello"))
    spans = [span for batch in sent(path).values() for span in batch.spans]
    assert {span.app: span.text and span.text.input for span in spans} == {"payroll": None, "support": "Hello"}


def test_a_span_over_kafkas_default_size_passes_through_kafka(path):
    span = path.span(noise(1_200_000))
    assert path.send(span).spans == 0
    assert len(messages_in(path.settings, path.settings.kafka_topic)[0].value()) > 2**20
    with path.worker():
        wait_until_consumed(path.settings)
    assert len(path.prompt_of(span)) > 2_000_000


def test_a_span_over_the_producers_limit_is_stored_directly(path_with, broker):
    path = path_with(**broker.new_settings() | {"kafka_config": {"message.max.bytes": "20000"}})
    large, small = path.span(f"Ask ada@example.com. {noise(30_000)}"), path.span()
    assert path.send(large, small).spans == 1
    assert list(sent(path)) == [small.trace_id]
    assert path.prompt_of(large).startswith("Ask <EMAIL_ADDRESS>")


@needs_real_broker
def test_a_span_that_the_topic_refuses_is_stored_directly(path_with, broker):
    settings = broker.new_settings()
    broker.create_topic(settings["kafka_topic"], {"max.message.bytes": "20000"})
    path = path_with(**settings)
    assert path.send(path.span(noise(30_000))).spans == 1
    path.send(small := path.span())
    assert list(sent(path)) == [small.trace_id]


@needs_real_broker
def test_both_topics_are_created_to_keep_a_day(path):
    admin = open_admin(path.settings)
    for topic in (path.settings.kafka_topic, dead_letter_topic(path.settings)):
        (config,) = [each.result() for each in admin.describe_configs([ConfigResource("topic", topic)]).values()]
        assert (config["retention.ms"].value, config["segment.ms"].value) == ("86400000", "3600000")


@needs_real_broker
@pytest.mark.parametrize("retention", ["604800000", "-1"])
def test_a_topic_that_keeps_text_longer_is_reported(path_with, broker, caplog, retention):
    settings = broker.new_settings()
    broker.create_topic(settings["kafka_topic"], {"retention.ms": retention})
    path_with(**settings)
    assert f"{settings['kafka_topic']} has retention.ms={retention}" in caplog.text


def test_nothing_is_acknowledged_while_the_broker_is_away(path_with):
    with closing(MockBroker()) as broker:
        path = path_with(**broker.new_settings() | {"kafka_config": {"message.timeout.ms": "500"}})
        broker.kill()
        for _ in range(2):
            with pytest.raises(StoreUnavailableError, match="Kafka"):
                path.send(path.span())


def test_a_broker_that_is_away_is_named_once_in_the_log(path_with, caplog, monkeypatch):
    monkeypatch.setattr(topics, "TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(library_log, "filters", [SkipRepeats()])
    with closing(MockBroker()) as broker:
        settings = broker.new_settings()
        broker.kill()
        path_with(**settings)
    assert 1 <= caplog.text.count(f"{broker.address} failed: Connection refused") <= 2


def test_security_properties_reach_the_client(path_with, broker):
    config = {"security.protocol": "SSL", "ssl.ca.location": "no-such-file.pem"}
    with pytest.raises(InvalidInputError, match=r"SPANLOOM_KAFKA_CONFIG.*ssl\.ca\.location"):
        path_with(**broker.new_settings() | {"kafka_config": config})


def test_the_sink_does_not_load_the_redactor():
    check = "import sys, spanloom_ingestion.kafka.producer; sys.exit('spanloom_ingestion.redaction' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
