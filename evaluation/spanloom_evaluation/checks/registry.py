"""The built-in checks, and users' own."""

from __future__ import annotations

import importlib
import runpy
from collections.abc import Collection

from spanloom_core.errors import InvalidInputError
from spanloom_evaluation.checks import answers, formats, grounding, refusals, tools
from spanloom_evaluation.checks.base import Category, Check

SLOW_RESPONSE_SECONDS = 30.0


def built_in_checks(slow_seconds: float = SLOW_RESPONSE_SECONDS, entities: Collection[str] = ()) -> list[Check]:
    """`entities` are those of a project's own redaction patterns.

    Raise a check's version when what it finds changes, so that old and new results are never pooled.
    """
    return [
        Check("empty_answer", "1", answers.has_content),
        Check("refusal", "1", refusals.does_not_refuse),
        Check("cut_off", "1", answers.is_finished),
        Check("invalid_json", "1", formats.json_parses),
        Check("schema_mismatch", "1", formats.fits_schema),
        Check("invalid_sql", "1", formats.sql_parses),
        Check("tool_error", "1", tools.tools_succeed),
        Check("tool_loop", "1", tools.does_not_loop),
        Check("unknown_citation", "1", grounding.citations_exist),
        Check("unsupported_number", "1", grounding.numbers_are_supported),
        Check("personal_data", "1", answers.lacks_personal_data(entities)),
        Check("slow_response", f"1-{slow_seconds:g}s", answers.is_within(slow_seconds), Category.LATENCY),
    ]


def load_checks(module: str, beside: Collection[Check] = ()) -> list[Check]:
    """The checks of a module, given by name or as a `.py` file. None may take the name of one of `beside`."""
    try:
        members = runpy.run_path(module) if module.endswith(".py") else vars(importlib.import_module(module))
    except (Exception, SystemExit) as error:  # no trace has been read yet, so the message can quote none
        raise InvalidInputError(f"Cannot load the checks in {module}: {type(error).__name__}: {error}") from None
    found = list(dict.fromkeys(member for member in members.values() if isinstance(member, Check)))
    if not found:
        raise InvalidInputError(f"{module} has no function marked with @check.")
    found = [each for each in found if each not in beside]  # it may import another module's
    names = [each.name for each in (*beside, *found)]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InvalidInputError(f"{module} has a check named {repeated[0]}, as another check is. Rename it.")
    return found
