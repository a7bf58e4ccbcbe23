"""What the sections of the settings page share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import streamlit as st

from spanloom_dashboard import data, tables
from spanloom_dashboard.loaders import figures
from spanloom_dashboard.periods import EARLIEST, LATEST, Period

ROLES_HELP = "Ingest sends spans. A viewer sees figures, a developer text too, and an admin also manages the project."


def table(name: str, rows: Sequence[tables.Row], empty: str) -> None:
    if rows:
        tables.table(name, rows, prose=rows[0].keys())
    else:
        st.info(empty)


def ask_app(label: str) -> str | None:
    """One that has had traffic, or any other by name. None stands for the whole project."""
    known = figures.names(Period.of_days(EARLIEST, LATEST), figures.modelled_until())["app"]
    return st.selectbox(label, sorted(known), None, placeholder="The whole project", accept_new_options=True)


def managed(document: str, field: str) -> list[dict[str, Any]]:
    """The chosen project's rows and, for the platform's admins, those that hold in every project."""
    rows = data.load(document, fresh=True, project=None)[field]
    return [row for row in rows if row["project"] in (data.project(), None)]


def ask_place() -> dict[str, Any]:
    """The variables that say where a new role is to hold."""
    return place(None if data.visitor().is_platform_admin and st.checkbox("In every project") else data.project())


def place(project: str | None) -> dict[str, Any]:
    return {"project": project, "everyProject": project is None}
