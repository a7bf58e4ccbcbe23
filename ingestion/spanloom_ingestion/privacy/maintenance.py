"""Everything that keeps the privacy promises over time, in one call that is quick when there is nothing to do."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from spanloom_core.alerts.delivery import deliver_alerts
from spanloom_core.alerts.failures import attempt
from spanloom_core.alerts.incidents import Condition
from spanloom_core.control.projects import list_projects
from spanloom_core.control.purging import purge_once_a_day
from spanloom_core.control.tombstones import projects_with_unswept_tombstones
from spanloom_core.errors import SpanloomError
from spanloom_core.stores import Stores
from spanloom_ingestion.privacy.erasure import remove_buried_text
from spanloom_ingestion.privacy.holders import TEXT_TABLES
from spanloom_ingestion.privacy.retention import expire_metadata, expire_text


def maintain(stores: Stores) -> None:
    """Finish erasures, apply retention and send waiting alerts. A step that fails raises an alert and stops no other.

    Run the models first: a span that arrived past its retention then still counts in the totals.
    """
    steps: dict[tuple[str, str], Callable[[], object]] = {}
    for name in projects_with_unswept_tombstones(stores.control):
        steps[name, "erasure"] = partial(remove_buried_text, stores, name)
    for project in list_projects(stores.control):
        steps[project.name, "expiry of text"] = partial(expire_text, stores, project)
        steps[project.name, "expiry of metadata"] = partial(expire_metadata, stores, project)
    failures = [failure for (name, task), step in steps.items() if (failure := _attempt(stores, name, task, step))]
    title, purge = "The purge of deleted text failed", partial(purge_once_a_day, stores, TEXT_TABLES)
    if failure := attempt(stores.control, Condition("maintenance", None, "purge"), title, purge):
        failures.append(failure)
    deliver_alerts(stores)
    if failures:
        raise SpanloomError("\n".join(failures))


def _attempt(stores: Stores, project: str, task: str, step: Callable[[], object]) -> str | None:
    title = f"The {task} failed in project {project}"
    return attempt(stores.control, Condition("maintenance", project, task), title, step)
