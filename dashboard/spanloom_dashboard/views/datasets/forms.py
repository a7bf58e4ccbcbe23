"""Making, filling and deleting a dataset."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import data, formats, notices, url
from spanloom_dashboard.loaders import datasets
from spanloom_dashboard.loaders.datasets import Json

FILE_TYPES = ["csv", "tsv", "txt", "xlsx", "jsonl", "ndjson", "json"]
FILE_LABEL = "A CSV, Excel or JSON Lines file with a column `input`, and any of `expected`, `tags` and `id`"
REASONS = {"thumbsDown": "thumbs down", "errors": "errors", "failedChecks": "failed checks"}
NEW_RULE = dict.fromkeys(REASONS, True) | {"apps": [], "maxItems": 1_000}


def describe_change(change: Json) -> str:
    kinds = {"added": "added", "changed": "changed", "unchanged": "there already", "removed": "removed"}
    said = [f"{formats.counted(change[kind], 'item')} {what}" for kind, what in kinds.items() if change[kind]]
    if change["erased"]:
        said.append(f"{formats.counted(change['erased'], 'item')} left out as erased")
    return f"{', '.join(said) or 'No change'}. Version {change['version']} has {formats.count(change['itemCount'])}."


def describe_rule(rule: Json) -> str:
    reasons = ", ".join(what for reason, what in REASONS.items() if rule[reason]).capitalize()
    return f"{reasons} in {', '.join(rule['apps']) or 'all apps'}, up to {formats.counted(rule['maxItems'], 'item')}"


@st.dialog("New dataset")
def new_dataset() -> None:
    with st.form("new_dataset", border=False, enter_to_submit=False):
        name = st.text_input("Name", placeholder="refunds").strip()
        description = st.text_input("Description", placeholder="Optional")
        file, inputs, expected = _ask_file()
        if not st.form_submit_button("Make the dataset", type="primary"):
            return
    if name in datasets.names():
        st.error("There is a dataset of that name already.")
        return
    change = None
    if file is not None and not (change := datasets.import_file(name, file, inputs, expected, replace=False)):
        return
    if data.change(datasets.SAVE, name=name, description=description):
        url.put(dataset=name, after=None)
        notices.done(describe_change(change) if change else "The dataset is made.")


@st.dialog("Upload a file")
def upload(name: str) -> None:
    with st.form("upload", border=False, enter_to_submit=False):
        file, inputs, expected = _ask_file()
        replace = st.checkbox("Take out the items that are not in the file")
        if not st.form_submit_button("Import", type="primary"):
            return
    if file is None:
        st.error("Choose a file first.")
    elif change := datasets.import_file(name, file, inputs, expected, replace):
        url.put(version=None, tag=None, after=None)
        notices.done(describe_change(change))


@st.dialog("Collect traces")
def collect(name: str, current: Json | None) -> None:
    before: Json = current or NEW_RULE
    with st.form("collect", border=False, enter_to_submit=False):
        st.write("After each model run, the dataset takes in the new traces that have:")
        rule: Json = {reason: st.checkbox(what.capitalize(), before[reason]) for reason, what in REASONS.items()}
        apps = before["apps"]
        rule["apps"] = st.multiselect("Apps", apps, apps, placeholder="All, or type a name", accept_new_options=True)
        most, days = st.columns(2)
        rule["maxItems"] = most.number_input("Until it has this many items", 1, value=before["maxItems"])
        rule["daysBack"] = days.number_input("Also from the past days", 0, value=7)
        with st.container(horizontal=True):
            save = st.form_submit_button("Save the rule", type="primary")
            stop = current and st.form_submit_button("Stop collecting")
    if save and data.change(datasets.SET_RULE, name=name, rule=rule):
        notices.done("The rule is saved. It starts with the next model run.")
    if stop and data.change(datasets.REMOVE_RULE, name=name):
        notices.done("It collects no more. Its items stay.")


@st.dialog("Delete this dataset?")
def delete(name: str) -> None:
    st.write("All its versions and experiments go with it.")
    if st.button("Delete for good", type="primary") and data.change(datasets.DELETE, name=name):
        url.put(dataset=None, version=None, tag=None, after=None)
        notices.done("The dataset is deleted.")


def _ask_file() -> tuple[bytes | None, list[str], str | None]:
    file = st.file_uploader(FILE_LABEL, FILE_TYPES)
    with st.expander("Its columns have other names"):
        inputs = st.multiselect("Input columns", [], placeholder="Type a heading", accept_new_options=True)
        expected = st.text_input("Column of the expected output").strip()
    return (file.getvalue() if file else None), inputs, expected or None
