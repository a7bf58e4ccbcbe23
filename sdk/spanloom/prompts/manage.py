"""Saving, labelling and comparing prompts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from spanloom._managing import Manager
from spanloom._values import listed
from spanloom.prompts.prompt import FIELDS, Prompt
from spanloom.prompts.template import Template


class Prompts(Manager):
    """Asks the platform every time, and raises an ApiError on any failure. Changes need a developer's key."""

    def save(
        self,
        name: str,
        template: Template,
        *,
        settings: Mapping[str, Any] | None = None,
        labels: str | Iterable[str] = (),
        note: str = "",
    ) -> Prompt:
        """Add a version, unless one has this very content. Either way, move the labels to it and return it.

        Args:
            name: The prompt's name. It is made if there is none.
            template: A text, or messages that each have `role` and `content`.
            settings: Such as `model` and `temperature`.
            labels: Such as `production`.
            note: What changed and why.
        """
        saved = self._mutate(
            "savePrompt",
            FIELDS,
            name=("String!", name),
            template=("JSON!", template),
            settings=("JSON", dict(settings or {})),
            labels=("[String!]!", listed(labels)),
            note=("String!", note),
        )
        return Prompt(**saved)

    def get(self, name: str, label: str | None = None, *, version: int | None = None) -> Prompt:
        """By default the version labelled `production`."""
        found = self._query("prompt", FIELDS, name=("String!", name), label=("String", label), version=("Int", version))
        return Prompt(**found)

    def names(self) -> list[str]:
        return sorted(node["name"] for node in self._pages("prompts", "name"))

    def versions(self, name: str) -> list[Prompt]:
        """Newest first."""
        return [Prompt(**node) for node in self._pages("promptVersions", FIELDS, name=("String!", name))]

    def labels(self, name: str) -> dict[str, int]:
        """The version that each label is on."""
        nodes = self._pages("promptVersions", "version labels", name=("String!", name))
        return {label: node["version"] for node in nodes for label in node["labels"]}

    def label(self, name: str, label: str, version: int | None) -> None:
        """Move a label to a version, or with None remove it."""
        arguments = {"name": ("String!", name), "label": ("String!", label), "version": ("Int", version)}
        self._mutate("setPromptLabel", "label", **arguments)

    def rollback(self, name: str, label: str = "production") -> int:
        """Take back the label's last move, and return the version that it is then on. Repeat it to go further back."""
        return int(
            self._mutate("rollBackPrompt", "version", name=("String!", name), label=("String!", label))["version"]
        )

    def diff(self, name: str, old: int, new: int) -> str:
        """A unified diff of two versions' text and settings."""
        return str(self._query("promptDiff", "", name=("String!", name), old=("Int!", old), new=("Int!", new)))
