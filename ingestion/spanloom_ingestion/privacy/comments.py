"""Labellers' comments, which may quote their trace. Labels and lengths are not text, and stay."""

from __future__ import annotations

from collections.abc import Collection
from datetime import UTC, date, datetime, time

from sqlalchemy import ColumnElement, select

from spanloom_core.control.database import purge_deleted
from spanloom_core.control.tombstones import LOOKUP_SIZE
from spanloom_core.labelling.tables import answers, items, queues
from spanloom_core.stores import Stores
from spanloom_ingestion.privacy.garbage import chunks
from spanloom_ingestion.privacy.windows import Redact, Scrubbed, Window

Condition = ColumnElement[bool]


class CommentHolder:
    def erase(self, stores: Stores, project: str, trace_ids: Collection[bytes]) -> int:
        wanted = chunks([trace_id.hex() for trace_id in trace_ids], LOOKUP_SIZE)
        return sum(_drop_items(stores, _in(project) & items.c.trace_id.in_(ids)) for ids in wanted)

    def expire(self, stores: Stores, project: str, first_day: date) -> None:
        """A trace's text arrived before its item was added, so it is gone by then."""
        _drop_items(stores, _in(project) & (items.c.added_at < datetime.combine(first_day, time.min, UTC)))

    def delete(self, stores: Stores, project: str, window: Window) -> int:
        return _remove_comments(stores, _in_window(project, window))

    def redact_again(self, stores: Stores, project: str, window: Window, redact: Redact) -> Scrubbed:
        commented = select(answers).where(_in_window(project, window), answers.c.comment.is_not(None))
        with stores.control.connect() as connection:
            rows = connection.execute(commented).all()
        redacted = redact([row.comment.encode() for row in rows])
        scrubbed = Scrubbed()
        with stores.control.begin() as connection:
            for row, text in zip(rows, redacted, strict=True):
                unless_edited = answers.update().filter_by(id=row.id, comment=row.comment)
                if text is None:
                    scrubbed.withheld += connection.execute(unless_edited.values(comment=None)).rowcount
                elif text.decode() != row.comment:
                    scrubbed.changed += connection.execute(unless_edited.values(comment=text.decode())).rowcount
        if rows:
            purge_deleted(stores.control, answers)
        return scrubbed


def _in(project: str) -> Condition:
    return items.c.queue.in_(select(queues.c.id).filter_by(project=project))


def _of_items(which: Condition) -> Condition:
    return answers.c.item.in_(select(items.c.id).where(which))


def _in_window(project: str, window: Window) -> Condition:
    """Either the trace began or the answer was given in it."""
    began, given = ((at >= window.start) & (at < window.end) for at in (items.c.start_time, answers.c.changed_at))
    return _of_items(_in(project) & began) | (_of_items(_in(project)) & given)


def _drop_items(stores: Stores, which: Condition) -> int:
    """Marked last, so that after a crash the purge is repeated."""
    unmarked = which & items.c.has_text
    removed = _remove_comments(stores, _of_items(unmarked) | (_of_items(which) & answers.c.comment.is_not(None)))
    with stores.control.begin() as connection:
        connection.execute(items.update().where(unmarked).values(has_text=False))
    return removed


def _remove_comments(stores: Stores, which: Condition) -> int:
    """An answer with no comment may have had one before, which only the purge takes off the disk."""
    with stores.control.begin() as connection:
        had_comment = connection.scalars(select(answers.c.comment.is_not(None)).where(which)).all()
        if any(had_comment):
            connection.execute(answers.update().where(which).values(comment=None))
    if had_comment:
        purge_deleted(stores.control, answers)
    return sum(had_comment)
