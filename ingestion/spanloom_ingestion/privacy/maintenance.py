"""Everything that keeps the privacy promises over time, in one call that is quick when there is nothing to do."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial

from spanloom_core.alerts.delivery import deliver_alerts
from spanloom_core.alerts.incidents import Condition, open_incident, resolve_incident
from spanloom_core.control.projects import list_projects
from spanloom_core.control.tombstones import projects_with_unswept_tombstones
from spanloom_core.errors import SpanloomError
from spanloom_core.logs import summarise
from spanloom_core.stores import Stores
from spanloom_ingestion.privacy.erasure import remove_buried_text
from spanloom_ingestion.privacy.retention import expire_metadata, expire_text

log = logging.getLogger(__name__)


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
    deliver_alerts(stores)
    if failures:
        raise SpanloomError("\n".join(failures))


def _attempt(stores: Stores, project: str, task: str, step: Callable[[], object]) -> str | None:
    condition = Condition("maintenance", project, task)
    try:
        step()
    except Exception as error:
        title = f"The {task} failed in project {project}"
        log.exception(title)
        open_incident(stores.control, condition, title, f"{summarise(error)}. It is tried again on every run.")
        return f"{title} ({summarise(error)})."
    resolve_incident(stores.control, condition)
    return None
