"""The messages that a worker has consumed and not yet committed."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from confluent_kafka import Message

from spanloom_core.errors import StoreUnavailableError
from spanloom_core.logs import summarise
from spanloom_core.settings import MEBIBYTE
from spanloom_ingestion.kafka.envelope import Envelopes, UnreadableError, decode_batch, join_batches
from spanloom_ingestion.model import Batch

FLUSH_BYTES = 12 * MEBIBYTE  # once decompressed
FLUSH_MESSAGES = 5000
FLUSH_SECONDS = 0.3

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Held:
    message: Message
    project: str = ""
    content: bytes = b""
    fault: str = ""  # why it cannot be stored
    settled: bool = False  # stored, or written to the dead-letter topic


class Pending:
    def __init__(self, envelopes: Envelopes) -> None:
        self._envelopes = envelopes
        self.partitions: dict[int, list[Held]] = defaultdict(list)  # each in order of offset
        self._messages = self._bytes = 0
        self._due_at = 0.0

    def __iter__(self) -> Iterator[Held]:
        return (held for partition in self.partitions.values() for held in partition)

    def add(self, message: Message) -> None:
        if not self.partitions:
            self._messages = self._bytes = 0
            self._due_at = time.monotonic() + FLUSH_SECONDS
        value = message.value() or b""
        try:
            held = Held(message, *self._envelopes.open(value))
        except UnreadableError as error:
            held = Held(message, fault=str(error))
        self.partitions[message.partition() or 0].append(held)
        self._messages += 1
        self._bytes += max(len(value), len(held.content))

    def is_due(self) -> bool:
        full = self._bytes >= FLUSH_BYTES or self._messages >= FLUSH_MESSAGES
        return bool(self.partitions) and (full or time.monotonic() >= self._due_at)

    def forget(self, partitions: Collection[int]) -> None:
        for number in partitions:
            self.partitions.pop(number, None)

    def store(self, write: Callable[[str, Batch], None]) -> Iterator[Held]:
        """Write one batch for each project, and yield the messages that turn out to be at fault.

        After a StoreUnavailableError, another call carries on with what is left.
        """
        projects: dict[str, list[Held]] = defaultdict(list)
        for held in self:
            if not (held.settled or held.fault):
                projects[held.project].append(held)
        for project, group in projects.items():
            yield from _store_or_halve(write, project, group)


def _store_or_halve(write: Callable[[str, Batch], None], project: str, group: list[Held]) -> Iterator[Held]:
    try:
        write(project, join_batches([decode_batch(held.content) for held in group]))  # anew: the pipeline changes it
    except StoreUnavailableError:
        raise
    except Exception as error:
        if len(group) == 1:
            log.exception("A message of the project %s could not be stored", project)
            group[0].fault = summarise(error)
    else:
        for held in group:
            held.settled = True
        return
    if len(group) == 1:
        yield group[0]
    else:
        middle = len(group) // 2
        yield from _store_or_halve(write, project, group[:middle])
        yield from _store_or_halve(write, project, group[middle:])
