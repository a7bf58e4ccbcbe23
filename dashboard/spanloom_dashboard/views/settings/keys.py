"""Creating, rotating and revoking keys."""

from __future__ import annotations

from typing import Any

import streamlit as st

from spanloom_dashboard import data, formats
from spanloom_dashboard.notices import done, show_done
from spanloom_dashboard.views.settings.parts import ROLES_HELP, ask_place, managed, table

KEYS = "{ keys { id name project role createdAt expiresAt isValid } }"
CREATE = """mutation($name: String!, $role: Role!, $project: String, $everyProject: Boolean!) {
    createKey(name: $name, role: $role, project: $project, everyProject: $everyProject) { secret } }"""
ROTATE = """mutation($id: ID!, $hours: Float!, $project: String) {
    rotateKey(id: $id, overlapHours: $hours, project: $project) { secret } }"""
REVOKE = "mutation($id: ID!, $project: String) { revokeKey(id: $id, project: $project) { id } }"


def section() -> None:
    show_done()
    if secret := st.session_state.pop("new_secret", None):
        st.code(secret, language=None)
    keys = managed(KEYS, "keys")
    table(
        "Keys", [_row(key) for key in keys], "This project has no keys yet. An app needs an ingest key to send spans."
    )
    left, right = st.columns(2)
    with left:
        _create()
    with right:
        _end({key["id"]: key for key in keys if key["isValid"]})


def _row(key: dict[str, Any]) -> dict[str, str]:
    ending = f"{'Ends' if key['isValid'] else 'Ended'} {formats.moment(key['expiresAt'])}"
    return {
        "Name": key["name"],
        "Id": key["id"],
        "Role": key["role"].capitalize(),
        "Project": key["project"] or "Every project",
        "Created (UTC)": formats.moment(key["createdAt"]),
        "State": ending if key["expiresAt"] else "Active",
    }


def _create() -> None:
    with st.form("new_key"):
        name = st.text_input("Name", placeholder="Who or what will use it")
        role = st.selectbox(
            "Role", ["INGEST", "VIEWER", "DEVELOPER", "ADMIN"], format_func=str.capitalize, help=ROLES_HELP
        )
        where = ask_place()
        if st.form_submit_button("Create key", type="primary") and (
            made := data.change(CREATE, name=name, role=role, **where)
        ):
            _hand_over(made["createKey"]["secret"])


def _end(keys: dict[str, dict[str, Any]]) -> None:
    if not keys:
        return
    with st.form("end_key"):
        chosen = st.selectbox("Key", list(keys), index=None, format_func=lambda id: f"{keys[id]['name']} ({id})")
        hours = st.number_input("Hours for which a rotated key works on", 0, 720, 24)
        with st.container(horizontal=True):
            rotate, revoke = st.form_submit_button("Rotate"), st.form_submit_button("Revoke now")
        if chosen is None:
            if rotate or revoke:
                st.error("Choose a key first.")
        elif rotate and (made := data.change(ROTATE, id=chosen, hours=hours, project=keys[chosen]["project"])):
            _hand_over(made["rotateKey"]["secret"])
        elif revoke and data.change(REVOKE, id=chosen, project=keys[chosen]["project"]):
            done("The key is revoked.")


def _hand_over(secret: str) -> None:
    st.session_state["new_secret"] = secret
    done("Copy the new key now. It cannot be shown again.")
