"""Stages of the pipeline that both `spanloom refresh` and Dagster run. One that fails raises an alert."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from spanloom_core.alerts.incidents import Condition, open_incident, resolve_incident
from spanloom_core.modelling import ModelRunError, has_new_data, run_dbt, run_models
from spanloom_core.stores import Stores
from spanloom_ingestion.privacy.maintenance import maintain


def update_models(stores: Stores, *, full_refresh: bool = False) -> None:
    with _alerting(stores, "run", "The models failed, so figures are falling behind", "spanloom refresh"):
        run_models(stores.settings, full_refresh=full_refresh)


def check_models(stores: Stores) -> None:
    with _alerting(stores, "tests", "The models' data tests failed", "spanloom dbt test"):
        run_dbt(stores.settings, ["test", "--exclude-resource-type", "unit_test"])


def maintain_after_models(stores: Stores) -> None:
    """A span that arrives past its retention must be counted before it is deleted."""
    try:
        if has_new_data(stores.warehouse):
            update_models(stores)
    finally:
        maintain(stores)


@contextmanager
def _alerting(stores: Stores, key: str, title: str, command: str) -> Iterator[None]:
    condition = Condition("models", None, key)
    try:
        yield
    except ModelRunError:
        open_incident(stores.control, condition, title, f"`{command}` prints the cause.")
        raise
    resolve_incident(stores.control, condition)
