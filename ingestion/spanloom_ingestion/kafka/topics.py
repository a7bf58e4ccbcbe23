"""The two topics, and how far their readers have come."""

from __future__ import annotations

import logging
import time
from contextlib import closing

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from spanloom_core.errors import StoreUnavailableError
from spanloom_core.settings import Settings
from spanloom_ingestion.kafka.clients import (
    DEAD_LETTER_BYTES,
    MESSAGE_BYTES,
    TIMEOUT_SECONDS,
    kafka_failures,
    open_admin,
    open_consumer,
)

HOUR_MS = 3_600_000
# Only closed segments are deleted, so without the second a quiet topic would keep its text for a week.
RETENTION = {"retention.ms": 24 * HOUR_MS, "segment.ms": HOUR_MS}

log = logging.getLogger(__name__)


def dead_letter_topic(settings: Settings) -> str:
    return f"{settings.kafka_topic}.dead"


def worker_group(settings: Settings) -> str:
    return f"{settings.kafka_topic}.workers"


def ensure_topics(settings: Settings) -> None:
    """Create those that are missing, and warn of an existing one that keeps its messages too long."""
    wanted = [
        _new_topic(settings.kafka_topic, settings.kafka_partitions, MESSAGE_BYTES),
        _new_topic(dead_letter_topic(settings), 1, DEAD_LETTER_BYTES),
    ]
    admin = open_admin(settings)
    try:
        with kafka_failures():
            cluster = admin.list_topics(timeout=TIMEOUT_SECONDS)
    finally:
        admin.poll(0)  # logs the cause, such as a wrong password
    for topic in wanted:
        if topic.topic not in cluster.topics:
            _create(admin, topic)
        elif cluster.controller_id in cluster.brokers:  # settings are read through the controller
            _check_retention(admin, topic.topic)


def worker_lag(settings: Settings) -> int:
    """Messages, one for each trace in a request, that are acknowledged and not yet stored.

    Raises StoreUnavailableError when Kafka does not answer.
    """
    with closing(open_consumer(settings, worker_group(settings))) as consumer:
        return sum(len(offsets) for offsets in unread_offsets(consumer, settings.kafka_topic).values())


def wait_for_workers(settings: Settings, seconds: float) -> bool:
    """Whether all that is acknowledged by now is stored in time. What arrives meanwhile is not waited for."""
    deadline = time.monotonic() + seconds
    with closing(open_consumer(settings, worker_group(settings))) as consumer:
        unread = at_first = unread_offsets(consumer, settings.kafka_topic)
        while any(offsets.start < at_first.get(number, range(0)).stop for number, offsets in unread.items()):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
            unread = unread_offsets(consumer, settings.kafka_topic)
    return True


def unread_offsets(consumer: Consumer, topic: str) -> dict[int, range]:
    """By partition, what the consumer's group has not committed. Asking does not join the group."""
    with kafka_failures():
        partitions = consumer.list_topics(topic, timeout=TIMEOUT_SECONDS).topics[topic].partitions
        if not partitions:
            return {}
        unread = {}
        for committed in consumer.committed([TopicPartition(topic, number) for number in partitions], TIMEOUT_SECONDS):
            first, end = consumer.get_watermark_offsets(committed, TIMEOUT_SECONDS)
            unread[committed.partition] = range(committed.offset if first <= committed.offset <= end else first, end)
        return unread


def _new_topic(name: str, partitions: int, message_bytes: int) -> NewTopic:
    config = RETENTION | {"cleanup.policy": "delete", "max.message.bytes": message_bytes}
    return NewTopic(name, partitions, config={key: str(value) for key, value in config.items()})


def _create(admin: AdminClient, topic: NewTopic) -> None:
    try:
        admin.create_topics([topic], request_timeout=TIMEOUT_SECONDS)[topic.topic].result()
    except KafkaException as failure:
        error: KafkaError = failure.args[0]
        if error.code() != KafkaError.TOPIC_ALREADY_EXISTS:  # another process was first
            raise StoreUnavailableError(f"The Kafka topic {topic.topic} could not be created: {error.str()}") from None


def _check_retention(admin: AdminClient, topic: str) -> None:
    resource = ConfigResource(ConfigResource.Type.TOPIC, topic)
    try:
        config = admin.describe_configs([resource], request_timeout=TIMEOUT_SECONDS)[resource].result()
    except KafkaException as error:
        log.warning("The retention of the Kafka topic %s could not be checked (%s).", topic, error.args[0].name())
        return
    for name, longest in RETENTION.items():
        if name in config and not 0 <= int(config[name].value) <= longest:  # -1 is for ever
            log.warning(
                "The Kafka topic %s has %s=%s, so its encrypted but unredacted text outlives a day. Set it to %d.",
                *(topic, name, config[name].value, longest),
            )
    if "cleanup.policy" in config and "compact" in config["cleanup.policy"].value:
        log.warning("The Kafka topic %s is compacted, which drops spans. Set cleanup.policy to delete.", topic)
