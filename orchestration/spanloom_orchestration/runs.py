"""What the sensors, schedules and steps have in common."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from spanloom_core.errors import SpanloomError
from spanloom_core.logs import describe
from spanloom_core.stores import Stores

StoresResource = dg.ResourceParam[Stores]
KEPT_RUNS = 100  # of each job
Status = dg.DagsterRunStatus
UNFINISHED = [Status.NOT_STARTED, Status.QUEUED, Status.STARTING, Status.STARTED, Status.CANCELING]


def request_run(instance: dg.DagsterInstance, job_name: str, pause_seconds: float = 0) -> dg.RunRequest | dg.SkipReason:
    """Unless a run of the job is under way, or ended less than the pause ago."""
    if instance.get_runs_count(dg.RunsFilter(job_name=job_name, statuses=UNFINISHED)):
        return dg.SkipReason("A run is under way.")
    for last in instance.get_run_records(dg.RunsFilter(job_name=job_name), limit=1):
        if 0 <= time.time() - (last.end_time or 0) < pause_seconds:
            return dg.SkipReason("The last run has only just ended.")
    return dg.RunRequest()


def forget_old_runs(instance: dg.DagsterInstance, kept: int = KEPT_RUNS) -> None:
    seen: dict[str, int] = {}
    for run in instance.get_runs():  # the newest first
        seen[run.job_name] = seen.get(run.job_name, 0) + 1
        if seen[run.job_name] > kept and run.is_finished:
            instance.delete_run(run.run_id)


@contextmanager
def masked_errors() -> Iterator[None]:
    """Dagster stores an exception's message, and a library's may quote a prompt or a password."""
    try:
        yield
    except Exception as error:
        failure = dg.Failure(str(error) if isinstance(error, SpanloomError) else describe(error))
        try:
            raise failure from None
        finally:
            failure.__context__ = None  # Dagster follows it even when it is suppressed
