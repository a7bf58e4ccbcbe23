"""Checks, judges, experiments and the gate. The names here need only `spanloom[eval]`.

Each is imported on first use, so that a process which wants one module of this package does not pay for them all.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spanloom_core.errors import InvalidInputError
    from spanloom_core.experiments.results import ItemResult, Run
    from spanloom_evaluation.checks import built_in_checks, check
    from spanloom_evaluation.experiments.evaluators import Score, evaluator
    from spanloom_evaluation.experiments.matching import contains, exact_match, json_match, word_f1
    from spanloom_evaluation.experiments.prompts import PromptTarget
    from spanloom_evaluation.experiments.runner import run_experiment
    from spanloom_evaluation.experiments.targets import Output
    from spanloom_evaluation.gate.files import write_run
    from spanloom_evaluation.gate.formats import as_json, as_junit, as_markdown, as_text
    from spanloom_evaluation.gate.report import Limits, Report
    from spanloom_evaluation.gate.sources import assert_no_regression, compare
    from spanloom_evaluation.interaction import Interaction, ToolCall
    from spanloom_evaluation.judges import Endpoint, Judge

_NAMES = {
    "spanloom_core.errors": ("InvalidInputError",),
    "spanloom_core.experiments.results": ("ItemResult", "Run"),
    ".checks": ("built_in_checks", "check"),
    ".experiments.evaluators": ("Score", "evaluator"),
    ".experiments.matching": ("contains", "exact_match", "json_match", "word_f1"),
    ".experiments.prompts": ("PromptTarget",),
    ".experiments.runner": ("run_experiment",),
    ".experiments.targets": ("Output",),
    ".gate.files": ("write_run",),
    ".gate.formats": ("as_json", "as_junit", "as_markdown", "as_text"),
    ".gate.report": ("Limits", "Report"),
    ".gate.sources": ("assert_no_regression", "compare"),
    ".interaction": ("Interaction", "ToolCall"),
    ".judges": ("Endpoint", "Judge"),
}
__all__ = [
    "Endpoint",
    "Interaction",
    "InvalidInputError",
    "ItemResult",
    "Judge",
    "Limits",
    "Output",
    "PromptTarget",
    "Report",
    "Run",
    "Score",
    "ToolCall",
    "as_json",
    "as_junit",
    "as_markdown",
    "as_text",
    "assert_no_regression",
    "built_in_checks",
    "check",
    "compare",
    "contains",
    "evaluator",
    "exact_match",
    "json_match",
    "run_experiment",
    "word_f1",
    "write_run",
]


def __getattr__(name: str) -> Any:
    for module, names in _NAMES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
