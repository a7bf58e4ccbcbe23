"""When alerts are raised, and where they go."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import data, formats, tables
from spanloom_dashboard.loaders.figures import Json
from spanloom_dashboard.notices import done, show_done
from spanloom_dashboard.tables import Cell
from spanloom_dashboard.text import plain
from spanloom_dashboard.views.settings.parts import ask_app, ask_place, managed, table

RULES = "query($project: String) { alertRules(project: $project) { app kind enabled threshold isDefault } }"
SET = """mutation($project: String, $kind: AlertKind!, $app: String, $enabled: Boolean!, $threshold: Float) {
    setAlertRule(kind: $kind, app: $app, enabled: $enabled, threshold: $threshold, project: $project) { kind } }"""
RESET = """mutation($project: String, $kind: AlertKind!, $app: String) {
    resetAlertRule(kind: $kind, app: $app, project: $project) { kind } }"""
CHANNELS = "{ alertChannels { id project name kind lastError lastSentAt } }"
ADD = """mutation($name: String!, $kind: AlertChannelKind!, $url: String!, $project: String, $everyProject: Boolean!) {
    addAlertChannel(name: $name, kind: $kind, url: $url, project: $project, everyProject: $everyProject) {
        signingSecret } }"""
TEST = "mutation($id: ID!, $project: String) { testAlertChannel(id: $id, project: $project) { lastError } }"
REMOVE = "mutation($id: ID!, $project: String) { removeAlertChannel(id: $id, project: $project) { id } }"
# By kind: when it alerts, the unit that its threshold is typed in, and how many of those make 1.
KINDS = {
    "REGRESSION": ("A change made an app worse", "", 1),
    "ERRORS": ("More than {:g}% of requests fail", "% of requests", 100),
    "LATENCY": ("p95 latency is over {:g} times the usual", "Times the usual p95", 1),
    "SPEND": ("An hour costs over {:g} times a usual day's busiest", "Times the busiest hour", 1),
}
ADDRESS_HELP = "Slack: an incoming webhook. Email: `mailtos://user:password@example.com`. A webhook: its https address."


def section() -> None:
    show_done()
    if secret := st.session_state.pop("new_secret", None):
        st.code(secret, language=None)
    st.subheader("When to alert", anchor=False)
    rules = data.load(RULES, fresh=True)["alertRules"]
    tables.table(
        "Alert rules", list(map(_rule_row, rules)), words=["For", "Alerts when", "State"], prose=["Alerts when"]
    )
    with st.container(border=True):
        _set_rule()
    st.subheader("Where alerts go", anchor=False)
    channels = managed(CHANNELS, "alertChannels")
    table(
        "Alert channels", list(map(_channel_row, channels)), "No channel yet, so alerts show only on the Health page."
    )
    left, right = st.columns(2)
    with left, st.form("new_channel"):
        _add_channel()
    if channels:
        with right, st.form("channel"):
            _manage({channel["id"]: channel for channel in channels})


def _rule_row(rule: Json) -> tables.Row:
    condition, _, factor = KINDS[rule["kind"]]
    return {
        "Rule": rule["kind"].capitalize(),
        "For": rule["app"] or "The whole project",
        "Alerts when": condition.format((rule["threshold"] or 0) * factor),
        "State": Cell(
            "On" if rule["enabled"] else "Off",
            note="default" if rule["isDefault"] else "",
            tone="" if rule["enabled"] else "warn",
        ),
    }


def _set_rule() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.selectbox("Rule", list(KINDS), format_func=str.capitalize)
        app = ask_app("For")
        _, unit, factor = KINDS[kind]
        typed = st.number_input(unit, value=None, step=1.0, format="%g", placeholder="As it is") if unit else None
        enabled = st.checkbox("On", True)
        save, reset = st.button("Save rule", type="primary"), st.button("Reset")
    if save and data.change(SET, kind=kind, app=app, enabled=enabled, threshold=typed and typed / factor):
        done("The rule is saved.")
    elif reset and data.change(RESET, kind=kind, app=app):
        done("The rule is reset.")


def _channel_row(channel: Json) -> tables.Row:
    sent = f"Arrived {formats.ago(channel['lastSentAt'])}" if channel["lastSentAt"] else "None yet"
    return {
        "Name": channel["name"],
        "Kind": channel["kind"].capitalize(),
        "Project": channel["project"] or "Every project",
        "Last message": Cell(channel["lastError"], tone="bad") if channel["lastError"] else sent,
    }


def _add_channel() -> None:
    with st.container(horizontal=True):
        name = st.text_input("Channel name", placeholder="On call")
        kind = st.selectbox("Kind", ["SLACK", "EMAIL", "WEBHOOK"], format_func=str.capitalize)
    address = st.text_input(
        "Address",
        type="password",
        help=ADDRESS_HELP,
        placeholder="Stored encrypted, and never shown again",
        autocomplete="off",
    )
    where = ask_place()
    if st.form_submit_button("Add channel", type="primary") and (
        added := data.change(ADD, name=name, kind=kind, url=address.strip(), **where)
    ):
        st.session_state["new_secret"] = secret = added["addAlertChannel"]["signingSecret"]
        done("The channel is added." + (" Copy its signing secret now. It cannot be shown again." if secret else ""))


def _manage(channels: dict[str, Json]) -> None:
    chosen = st.selectbox("Channel", list(channels), format_func=lambda each: f"{channels[each]['name']} ({each})")
    with st.container(horizontal=True):
        test, remove = st.form_submit_button("Send a test"), st.form_submit_button("Remove")
    which = {"id": chosen, "project": channels[chosen]["project"]}
    if test and (tested := data.change(TEST, **which)):
        if fault := tested["testAlertChannel"]["lastError"]:
            st.error(plain(fault))
        else:
            done("The test message arrived.")
    elif remove and data.change(REMOVE, **which):
        done("The channel is removed.")
