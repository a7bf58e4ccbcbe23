"""Runs the dbt project. dbt itself is imported only when it has work to do."""

from spanloom_core.modelling.dbt import ModelRunError, dbt_arguments, dbt_environment, dbt_lock, project_dir, run_dbt
from spanloom_core.modelling.expiry import expire_gold, expire_spans
from spanloom_core.modelling.runs import RUN_SELECTION, ensure_models, has_new_data, run_models

__all__ = [
    "RUN_SELECTION",
    "ModelRunError",
    "dbt_arguments",
    "dbt_environment",
    "dbt_lock",
    "ensure_models",
    "expire_gold",
    "expire_spans",
    "has_new_data",
    "project_dir",
    "run_dbt",
    "run_models",
]
