"""What the sections of the settings page share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import streamlit as st

from spanloom_dashboard import data

ROLES_HELP = "Ingest sends spans. A viewer sees figures, a developer text too, and an admin also manages the project."


def table(rows: Sequence[Mapping[str, object]], empty: str) -> None:
    if rows:
        st.dataframe(rows, hide_index=True, placeholder="")
    else:
        st.info(empty)


def utc(moment: str | None) -> str | None:
    return moment and f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M:%S}"


def managed(document: str, field: str) -> list[dict[str, Any]]:
    """The chosen project's rows and, for the platform's admins, those that hold in every project."""
    rows = data.load(document, fresh=True, project=None)[field]
    return [row for row in rows if row["project"] in (data.project(), None)]


def ask_place() -> dict[str, Any]:
    """The variables that say where a new role is to hold."""
    return place(None if data.visitor().is_platform_admin and st.checkbox("In every project") else data.project())


def place(project: str | None) -> dict[str, Any]:
    return {"project": project, "everyProject": project is None}
