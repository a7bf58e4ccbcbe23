"""Checks of an agent's use of tools."""

from __future__ import annotations

import re
from collections import Counter

import msgspec

from spanloom_evaluation.checks.answers import PLACEHOLDER
from spanloom_evaluation.interaction import Interaction, ToolCall

LOOP_LENGTH = 3  # a second call may be a fair retry
# Frameworks catch a tool's exception and hand it to the model as the result.
ERROR_TEXT = re.compile(
    r"""\s*(?:\w*(?:Error|Exception):|Traceback \(most"""
    r"""|\{\s*"(?:error"\s*:\s*(?:"[^"]|\{\s*"|true)|is_?[eE]rror"\s*:\s*true))"""
)


def tools_succeed(interaction: Interaction) -> bool | None:
    answered = [call for call in interaction.tool_calls if call.failed or call.ran or call.result is not None]
    return not any(map(_failed, answered)) if answered else None


def _failed(call: ToolCall) -> bool:
    if isinstance(call.result, dict):
        return call.failed or any(map(call.result.get, ("error", "isError", "is_error")))
    return call.failed or (isinstance(call.result, str) and ERROR_TEXT.match(call.result) is not None)


def does_not_loop(interaction: Interaction) -> bool | None:
    known = [call for call in interaction.tool_calls if call.arguments is not None]
    if len(known) < LOOP_LENGTH:
        return True if known else None
    return max(Counter(map(_identity, known)).values()) < LOOP_LENGTH


def _identity(call: ToolCall) -> tuple[str, str, str]:
    """Redaction makes different arguments look alike, so then the results must be alike too."""
    arguments = _canonical(call.arguments)
    return call.name, arguments, _canonical(call.result) if PLACEHOLDER.search(arguments) else ""


def _canonical(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=repr, order="sorted").decode()
