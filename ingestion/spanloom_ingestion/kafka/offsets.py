"""Commits offsets, unless that would pass a long run of dead letters.

A long run points to a wrong key or a bad release, and not to bad messages. Its length so far is committed beside the
offset, or each restart of the worker would set another run aside.
"""

from __future__ import annotations

from confluent_kafka import Consumer, TopicPartition

from spanloom_core.errors import SpanloomError
from spanloom_core.settings import Settings
from spanloom_ingestion.kafka.clients import TIMEOUT_SECONDS, kafka_failures
from spanloom_ingestion.kafka.dead_letters import was_replayed
from spanloom_ingestion.kafka.pending import Held, Pending


class LongRunError(SpanloomError):
    pass


class Offsets:
    def __init__(self, consumer: Consumer, settings: Settings) -> None:
        self._consumer = consumer
        self._topic = settings.kafka_topic
        self._longest_run = settings.kafka_dead_letter_run
        self._committed_runs: dict[int, int] = {}

    def forget(self) -> None:
        """Another worker may commit from now on."""
        self._committed_runs.clear()

    def check_runs(self, pending: Pending) -> dict[int, int]:
        """The length of the run with which each partition ends. Raises LongRunError."""
        return {number: self._run(number, messages) for number, messages in pending.partitions.items()}

    def commit(self, pending: Pending) -> None:
        runs = self.check_runs(pending)
        offsets = [
            TopicPartition(self._topic, number, (messages[-1].message.offset() or 0) + 1, str(runs[number]))
            for number, messages in pending.partitions.items()
        ]
        with kafka_failures():
            self._consumer.commit(offsets=offsets, asynchronous=False)
        self._committed_runs |= runs

    def _run(self, partition: int, messages: list[Held]) -> int:
        run = self._committed_run(partition) if messages[0].fault else 0
        for held in messages:
            if not held.fault:
                run = 0
            elif not was_replayed(held.message):
                run += 1
                if run > self._longest_run:
                    raise LongRunError(
                        f"Stopping: over {self._longest_run} messages in a row on partition {partition} of "
                        f"{self._topic} cannot be stored, and the rest are left there. The last: {held.fault}\n"
                        "Check that every role has the same SPANLOOM_SECRET_KEY and version, and that no other "
                        "installation uses this SPANLOOM_KAFKA_TOPIC. To set such messages aside all the same, raise "
                        "SPANLOOM_KAFKA_DEAD_LETTER_RUN."
                    )
        return run

    def _committed_run(self, partition: int) -> int:
        if partition not in self._committed_runs:
            with kafka_failures():
                (committed,) = self._consumer.committed([TopicPartition(self._topic, partition)], TIMEOUT_SECONDS)
            note = committed.metadata or ""
            self._committed_runs[partition] = int(note) if note.isdecimal() else 0
        return self._committed_runs[partition]
