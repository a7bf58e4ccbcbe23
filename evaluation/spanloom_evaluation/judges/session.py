"""A spell of judging in one project, which ends when its time or the budget does. Each result is stored at once."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from spanloom_core.control.locks import exclusively
from spanloom_core.control.projects import Project, get_project
from spanloom_core.stores import Stores
from spanloom_core.warehouse.bulk import TraceSet
from spanloom_evaluation.interaction import Interaction
from spanloom_evaluation.judges.budget import BudgetError, BudgetMeter
from spanloom_evaluation.judges.failures import OF_THE_TEXT
from spanloom_evaluation.judges.judge import Judge, Verdict
from spanloom_evaluation.judges.records import CacheKey, Case, cached_verdicts, make_case, pass_over, store_verdicts
from spanloom_evaluation.judges.registry import JudgeVersion, judge_of
from spanloom_evaluation.traces.reader import each_interaction

TASKS_AT_ONCE = 256
TRIALS = 2
ATTEMPTS = 2  # in each trial: fewer than usual, as a trace can wait for the next run and the models cannot

Task = tuple[JudgeVersion, bytes]


class Session:
    def __init__(self, stores: Stores, project: Project, seconds: float, *, paced: bool) -> None:
        self.judged: dict[str, dict[bytes, Verdict]] = defaultdict(dict)  # each of these is by version
        self.skipped: dict[str, set[bytes]] = defaultdict(set)
        self.faults: dict[str, Verdict] = {}  # of the provider or the set-up, and not of any trace
        self.refusals: dict[str, BudgetError] = {}
        self._stores, self._project, self._paced = stores, project, paced
        self._judges: dict[str, Judge] = {}
        self._noting = threading.Lock()
        self._deadline = time.monotonic() + seconds

    def run(self, tasks: Sequence[Task]) -> None:
        """In the order given."""
        with ThreadPoolExecutor(self._project.settings.judge_concurrency) as pool:
            for start in range(0, len(tasks), TASKS_AT_ONCE):
                if batch := [task for task in tasks[start : start + TASKS_AT_ONCE] if self._may_go_on(task[0])]:
                    list(pool.map(self._judge, self._uncached(self._cases(batch))))

    def _may_go_on(self, version: JudgeVersion) -> bool:
        is_stopped = version.version in self.faults or version.version in self.refusals
        return not is_stopped and time.monotonic() < self._deadline

    def _cases(self, tasks: Sequence[Task]) -> list[Case]:
        wanted = TraceSet(self._project.name, list({trace_id for _, trace_id in tasks}))
        read = {found[0].trace_id: found for found in each_interaction(self._stores, self._project, wanted)}
        cases, skipped = [], []
        for version, trace_id in tasks:
            if trace_id in read and self._judge_of(version).applies_to(read[trace_id][1]):
                cases.append(make_case(self._stores, version, *read[trace_id]))
            else:
                skipped.append((version, trace_id))
                self.skipped[version.version].add(trace_id)
        if self._paced:
            pass_over(self._stores, skipped)
        return cases

    def _uncached(self, cases: Sequence[Case]) -> list[list[Case]]:
        """Settles what the cache can. The rest is grouped, so that equal cases share one call."""
        cached = cached_verdicts(self._stores, self._project, cases)
        self._store([(case, cached[case.key]) for case in cases if case.key in cached])
        groups: dict[CacheKey, list[Case]] = defaultdict(list)
        for case in cases:
            if case.key not in cached:
                groups[case.key].append(case)
        return list(groups.values())

    def _judge(self, equals: list[Case]) -> None:
        version, _, interaction, _ = equals[0]
        if not self._may_go_on(version):
            return
        try:
            if verdict := self._verdict(version, interaction):
                self._store([(case, verdict) for case in equals])
        except BudgetError as refusal:
            self.refusals[version.version] = refusal

    def _verdict(self, version: JudgeVersion, interaction: Interaction) -> Verdict | None:
        """None leaves the trace for later. A failed call is the trace's error only if a plain case works meanwhile."""
        judge = self._judge_of(version)
        for _ in range(TRIALS):
            if not _is_fault(verdict := judge.grade(interaction)):
                return verdict
            if version.version in self.faults:
                return None
            fault = verdict if verdict.error == "rate_limited" else judge.probe()
            if _is_fault(fault):
                self.faults[version.version] = fault
                return None
        return verdict

    def _store(self, judged: Sequence[tuple[Case, Verdict]]) -> None:
        store_verdicts(self._stores, self._project.name, judged)
        with self._noting:
            for case, verdict in judged:
                self.judged[case.key.version][case.trace.trace_id] = verdict

    def _judge_of(self, version: JudgeVersion) -> Judge:
        if version.version not in self._judges:
            judge = self._judges[version.version] = judge_of(self._stores, version)
            judge.attempts = ATTEMPTS
            judge.meter = BudgetMeter(self._stores.control, version.project, version.name, judge, paced=self._paced)
        return self._judges[version.version]


@contextmanager
def judging(stores: Stores, project: str, seconds: float, *, paced: bool) -> Iterator[Session]:
    """One at a time in a project, or two could pay for the same trace."""
    with exclusively(stores, f"judging-{project}"):
        yield Session(stores, get_project(stores.control, project), seconds, paced=paced)


def _is_fault(verdict: Verdict) -> bool:
    return verdict.error is not None and verdict.error not in OF_THE_TEXT
