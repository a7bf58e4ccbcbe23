"""Decides which complete traces are in the sample, for each project that has a judge."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Engine, func, select

from spanloom_core.control.database import insert_missing
from spanloom_core.control.projects import Project, get_project
from spanloom_core.control.tables import now
from spanloom_core.stores import Stores
from spanloom_evaluation.judges.registry import wake_judges
from spanloom_evaluation.judges.tables import versions
from spanloom_evaluation.sampling.rules import DECIDE, SURVEY
from spanloom_evaluation.sampling.tables import progress
from spanloom_evaluation.sampling.weights import oldest_start

COMPLETE_AFTER = timedelta(minutes=10)  # a root's end, as in the models
NEVER = datetime(1970, 1, 1, tzinfo=UTC)
FOLDED_UNTIL = """
    SELECT argMax(folded_until, recorded_at) AS until FROM bronze.model_progress WHERE model = 'trace_versions'
"""


def sample_traces(stores: Stores) -> None:
    for name, covers_from in _judged_projects(stores.control).items():
        _sample(stores, get_project(stores.control, name), covers_from)


def sampling_is_due(stores: Stores) -> bool:
    """Whether time has completed a trace, or a judge has been added."""
    with stores.control.connect() as connection:
        reached = {row.project: row for row in connection.execute(select(progress))}
    return any(
        (last := reached.get(name)) is None or covers_from < last.covers_from or (last.due_at and last.due_at <= now())
        for name, covers_from in _judged_projects(stores.control).items()
    )


def _judged_projects(control: Engine) -> dict[str, datetime]:
    """With the start of the earliest trace that one of their judges covers."""
    earliest = select(versions.c.project, func.min(versions.c.covers_from)).filter_by(state="active")
    with control.connect() as connection:
        return dict(connection.execute(earliest.group_by(versions.c.project)).all())


def _sample(stores: Stores, project: Project, covers_from: datetime) -> None:
    settings = project.settings
    last = _last_progress(stores.control, project.name, covers_from)
    [folded] = stores.warehouse.rows(FOLDED_UNTIL)
    if folded["until"] == last["folded_until"] and not (last["due_at"] and last["due_at"] <= now()):
        return
    params = settings.model_dump(include={"sample_rate", "thumbs_down_rate", "new_version_rate"}) | {
        "project": project.name,
        "covers_from": max(covers_from, oldest_start(settings)),
        "scan_from": min(last["folded_until"], last["waiting_since"] or last["folded_until"]),
        "folded_until": last["folded_until"],
        "was_complete": last["complete_until"],
        "complete_until": now() - COMPLETE_AFTER,
    }
    [found] = stores.warehouse.rows(SURVEY, params)
    if found["first_start"]:
        first_start = found["first_start"] - timedelta(seconds=1)
        stores.warehouse.command(DECIDE, params | {"first_start": first_start})
        wake_judges(stores.control, project.name)
    reached = {
        "covers_from": covers_from,
        "folded_until": folded["until"],
        "complete_until": params["complete_until"],
        "waiting_since": found["waiting_since"],
        "due_at": found["next_end"] and found["next_end"] + COMPLETE_AFTER,
    }
    _record(stores.control, project.name, reached)


def _last_progress(control: Engine, project: str, covers_from: datetime) -> dict[str, Any]:
    """A judge that reaches further back than the others has every trace looked at again."""
    with control.connect() as connection:
        row = connection.execute(select(progress).filter_by(project=project)).one_or_none()
    if row is not None and row.covers_from <= covers_from:
        return row._asdict()
    return {"folded_until": NEVER, "complete_until": NEVER, "waiting_since": None, "due_at": NEVER}


def _record(control: Engine, project: str, reached: dict[str, Any]) -> None:
    with control.begin() as connection:
        insert_missing(connection, progress, reached | {"project": project})
        connection.execute(progress.update().filter_by(project=project).values(reached))
