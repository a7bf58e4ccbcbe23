"""Labellers' comments, which may quote their trace. Labels and lengths are not text, and stay."""

from __future__ import annotations

from collections.abc import Collection
from datetime import UTC, date, datetime, time

from sqlalchemy import ColumnElement, Connection, select

from spanloom_core.control.tombstones import LOOKUP_SIZE
from spanloom_core.labelling.answers import NO_COMMENT
from spanloom_core.labelling.tables import answers, items, queues
from spanloom_core.stores import Stores
from spanloom_ingestion.privacy.garbage import chunks
from spanloom_ingestion.privacy.windows import Redact, Scrubbed, Window


class CommentHolder:
    def erase(self, stores: Stores, project: str, trace_ids: Collection[bytes]) -> int:
        removed = 0
        for ids in chunks([trace_id.hex() for trace_id in trace_ids], LOOKUP_SIZE):
            erased = items.c.trace_id.in_(ids)
            with stores.control.begin() as connection:
                _drop_items(connection, project, erased)
                removed += _remove(connection, _comments(project, erased))
        return removed

    def expire(self, stores: Stores, project: str, first_day: date) -> None:
        first = datetime.combine(first_day, time.min, UTC)
        with stores.control.begin() as connection:
            _drop_items(connection, project, items.c.added_at < first)
            _remove(connection, _comments(project, answers.c.commented_at < first))

    def delete(self, stores: Stores, project: str, window: Window) -> int:
        with stores.control.begin() as connection:
            return _remove(connection, _comments(project, _in_window(window)))

    def redact_again(self, stores: Stores, project: str, window: Window, redact: Redact) -> Scrubbed:
        with stores.control.connect() as connection:
            rows = connection.execute(select(answers).where(_comments(project, _in_window(window)))).all()
        scrubbed = Scrubbed()
        redacted = redact([row.comment.encode() for row in rows])
        with stores.control.begin() as connection:
            for row, text in zip(rows, redacted, strict=True):
                unchanged_since = answers.update().filter_by(id=row.id, comment=row.comment)
                if text is None:
                    scrubbed.withheld += connection.execute(unchanged_since.values(NO_COMMENT)).rowcount
                elif text.decode() != row.comment:
                    scrubbed.changed += connection.execute(unchanged_since.values(comment=text.decode())).rowcount
        return scrubbed


def _in_window(window: Window) -> ColumnElement[bool]:
    """Either the trace began or the comment was written in it."""
    began, written = ((at >= window.start) & (at < window.end) for at in (items.c.start_time, answers.c.commented_at))
    return began | written


def _comments(project: str, condition: ColumnElement[bool]) -> ColumnElement[bool]:
    found = (
        select(answers.c.id).select_from(answers.join(items).join(queues)).where(queues.c.project == project, condition)
    )
    return answers.c.id.in_(found.where(answers.c.commented_at.is_not(None)).correlate(None))


def _remove(connection: Connection, comments: ColumnElement[bool]) -> int:
    return connection.execute(answers.update().where(comments).values(NO_COMMENT)).rowcount


def _drop_items(connection: Connection, project: str, condition: ColumnElement[bool]) -> None:
    in_project = items.c.queue.in_(select(queues.c.id).filter_by(project=project))
    connection.execute(items.update().filter_by(has_text=True).where(in_project, condition).values(has_text=False))
