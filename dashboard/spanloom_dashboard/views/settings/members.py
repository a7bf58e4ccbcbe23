"""People and their roles."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import data
from spanloom_dashboard.notices import done, show_done
from spanloom_dashboard.views.settings.parts import ROLES_HELP, ask_place, managed, place, table

MEMBERS = "{ members { email project role } }"
SET = """mutation($email: String!, $role: Role!, $project: String, $everyProject: Boolean!) {
    setMember(email: $email, role: $role, project: $project, everyProject: $everyProject) { email } }"""
REMOVE = """mutation($email: String!, $project: String, $everyProject: Boolean!) {
    removeMember(email: $email, project: $project, everyProject: $everyProject) { email } }"""


def section() -> None:
    show_done()
    members = managed(MEMBERS, "members")
    rows = [
        {"Email": each["email"], "Role": each["role"].capitalize(), "Project": each["project"] or "Every project"}
        for each in members
    ]
    table(
        "Members",
        rows,
        "No members yet. Members sign in through your identity provider, once single sign-on is set up.",
    )
    left, right = st.columns(2)
    with left, st.form("set_member"):
        email = st.text_input("Email")
        role = st.selectbox("Role", ["VIEWER", "DEVELOPER", "ADMIN"], format_func=str.capitalize, help=ROLES_HELP)
        where = ask_place()
        if st.form_submit_button("Give role", type="primary") and data.change(SET, email=email, role=role, **where):
            done("The role holds from now on.")
    if members:
        by_label = {f"{each['email']} ({each['project'] or 'every project'})": each for each in members}
        with right, st.form("remove_member"):
            member = by_label.get(st.selectbox("Member", list(by_label), index=None) or "")
            if st.form_submit_button("Remove"):
                if member is None:
                    st.error("Choose a member first.")
                elif data.change(REMOVE, email=member["email"], **place(member["project"])):
                    done("The role is taken away.")
