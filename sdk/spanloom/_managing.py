"""Calls one GraphQL field at a time, in one project."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spanloom.client import Client

Argument = tuple[str, Any]  # its GraphQL type and its value
PAGE_SIZE = 1_000


class Manager:
    def __init__(self, client: Client | None = None, project: str | None = None) -> None:
        """
        Args:
            client: By default one that is set up by the environment, or by a local `spanloom up`.
            project: For a key that holds in several. The platform's own key means `default`.
        """
        self._client = client or Client()
        self._project = project

    def _query(self, field: str, selection: str, /, **arguments: Argument) -> Any:
        return self._call("query", field, selection, arguments)

    def _mutate(self, field: str, selection: str, /, **arguments: Argument) -> Any:
        return self._call("mutation", field, selection, arguments)

    def _pages(self, field: str, selection: str, /, **arguments: Argument) -> Iterator[dict[str, Any]]:
        paged = f"nodes {{ {selection} }} pageInfo {{ hasNextPage endCursor }}"
        info = {"hasNextPage": True, "endCursor": None}
        while info["hasNextPage"]:
            page = self._query(
                field, paged, first=("Int!", PAGE_SIZE), after=("String", info["endCursor"]), **arguments
            )
            yield from page["nodes"]
            info = page["pageInfo"]

    def _call(self, operation: str, field: str, selection: str, arguments: dict[str, Argument]) -> Any:
        arguments = arguments | {"project": ("String", self._project)}
        declared = ", ".join(f"${name}: {kind}" for name, (kind, _) in arguments.items())
        passed = ", ".join(f"{name}: ${name}" for name in arguments)
        document = f"{operation}({declared}) {{ {field}({passed}) {f'{{ {selection} }}' if selection else ''} }}"
        return self._client.query(document, **{name: value for name, (_, value) in arguments.items()})[field]
