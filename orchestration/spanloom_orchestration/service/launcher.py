"""Starts each run as a child process, and records its end however that comes."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from typing import Any, Self

import dagster as dg
from dagster._core.launcher import LaunchRunContext, RunLauncher
from dagster._serdes import ConfigurableClass, ConfigurableClassData

from spanloom_core.lifetime import PARENT_VARIABLE
from spanloom_orchestration.runs import UNFINISHED


class ChildLauncher(RunLauncher[dg.DagsterInstance], ConfigurableClass):
    """Every job is safe to kill and repeat, so a run is never asked to wind down."""

    def __init__(self, inst_data: ConfigurableClassData | None = None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._inst_data = inst_data
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    @property
    def inst_data(self) -> ConfigurableClassData | None:
        return self._inst_data

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]) -> Self:
        return cls(inst_data)

    def launch_run(self, context: LaunchRunContext) -> None:
        run_id = context.dagster_run.run_id
        self._children[run_id] = subprocess.Popen(
            [sys.executable, "-P", "-m", "spanloom_orchestration.service.run", run_id],
            env=os.environ | {PARENT_VARIABLE: str(os.getpid())},
            stdin=subprocess.DEVNULL,
        )
        threading.Thread(target=self._await_end, args=(run_id,), daemon=True).start()

    def terminate(self, run_id: str) -> bool:
        child, run = self._children.get(run_id), self._instance.get_run_by_id(run_id)
        if child is None or run is None or run.is_finished:
            return False
        self._instance.report_run_canceling(run)
        child.kill()
        return True

    def dispose(self) -> None:
        for child in list(self._children.values()):
            child.kill()
            child.wait()

    def close_abandoned_runs(self) -> None:
        """Those of an earlier server, which ended with it."""
        for run in self._instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)):
            self._instance.report_run_failed(run, "Dagster was stopped during this run.")

    def _await_end(self, run_id: str) -> None:
        code = self._children[run_id].wait()
        del self._children[run_id]
        run = self._instance.get_run_by_id(run_id)
        if run and run.status is dg.DagsterRunStatus.CANCELING:
            self._instance.report_run_canceled(run)
        elif run and not run.is_finished:
            self._instance.report_run_failed(run, f"The run's process ended with code {code}.")
