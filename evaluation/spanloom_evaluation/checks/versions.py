"""A version that changes when a function's code does."""

from __future__ import annotations

import ast
import hashlib
import inspect
import marshal
from collections.abc import Callable, Iterator
from typing import Any


def source_version(function: Callable[..., Any]) -> str:
    """Covers the helpers and constants of its module that it uses, but not comments, layout or other checks."""
    function = inspect.unwrap(function)
    try:
        lines, index = inspect.findsource(function)
    except OSError:  # typed at a prompt
        return _digest(marshal.dumps(function.__code__))
    statements = ast.parse("".join(lines)).body
    used = [next(statement for statement in statements if index < (statement.end_lineno or 0))]
    for statement in used:  # which grows meanwhile
        names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        used += [other for other in statements if other not in used and names.intersection(_defined(other))]
    captured = [cell.cell_contents for cell in function.__closure__ or ()]  # a factory's arguments
    plain = [value for value in captured if isinstance(value, str | int | float)]
    return _digest("\n".join([*map(ast.unparse, used), repr(plain)]).encode())


def _defined(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name
        return
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]
