"""Checks: pure functions of an `Interaction` that pass, fail or do not apply."""

from spanloom_evaluation.checks.base import Category, Check, CheckResult, check, run_checks
from spanloom_evaluation.checks.registry import built_in_checks, load_checks
from spanloom_evaluation.interaction import Interaction, ToolCall

__all__ = [
    "Category",
    "Check",
    "CheckResult",
    "Interaction",
    "ToolCall",
    "built_in_checks",
    "check",
    "load_checks",
    "run_checks",
]
