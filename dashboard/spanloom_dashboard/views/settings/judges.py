"""Adding, trying, promoting and retiring judges."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import data, formats, tables
from spanloom_dashboard.loaders import judges
from spanloom_dashboard.loaders.figures import Json
from spanloom_dashboard.notices import done, show_done
from spanloom_dashboard.text import plain
from spanloom_dashboard.views.quality.judges import label_of, version_columns, warn
from spanloom_dashboard.views.settings.parts import table

OWN = "A question of your own"
PARTS = ("question", "instructions", "history", "documents", "tool_calls")
TRY_HELP = "Asks for one verdict now. It counts against the judges' budget, and in no figure."


def section() -> None:
    show_done()
    found = judges.settings()
    versions = found["judgeVersions"]
    rows: list[tables.Row] = [
        {**version_columns(each), "Rubric": each["rubricName"], "Added (UTC)": formats.minute(each["createdAt"])}
        for each in versions
    ]
    table("Judges", rows, "No judge yet. A judge is a model that grades a sample of answers against one question.")
    warn(versions)
    left, right = st.columns([3, 2])
    with left, st.container(border=True):
        _add({rubric["name"]: rubric["criterion"] for rubric in found["builtInRubrics"]})
    if versions:
        with right, st.form("judge_version"):
            _manage({each["version"]: each for each in reversed(versions)})


def _add(built_in: dict[str, str]) -> None:
    st.subheader("Add a judge", anchor=False)
    rubric = st.selectbox("What it grades", [*built_in, OWN], format_func=str.capitalize)
    with st.form("new_judge", border=False):
        if rubric == OWN:
            judge: Json = {"rubric": _own_rubric()}
        else:
            st.caption(plain(built_in[rubric]))
            judge = {"builtInRubric": rubric}
        judge |= _model()
        st.caption("Redacted questions and answers are sent to this model. Choose another family than your apps use.")
        with st.container(horizontal=True):
            add, trial = (
                st.form_submit_button("Add judge", type="primary"),
                st.form_submit_button("Try it first", help=TRY_HELP),
            )
        if trial:
            _try(judge=judge)
        elif add and (added := data.change(judges.ADD, judge=judge)):
            is_active = added["addJudge"]["state"] == "ACTIVE"
            done("The judge is active." if is_active else "The version is added. It judges once it is promoted.")


def _own_rubric() -> Json:
    name = st.text_input("Name", placeholder="politeness").strip()
    criterion = st.text_area("A question whose answer is yes for a good reply", placeholder="Is the answer polite?")
    return {
        "name": name,
        "criterion": criterion,
        "labels": [{"name": "yes", "score": 1}, {"name": "no", "score": 0}],
        "shows": st.multiselect("What the judge sees besides the answer", PARTS, PARTS[:1]),
    }


def _model() -> Json:
    left, right = st.columns(2)
    model = left.text_input("Model", placeholder="PROVIDER/NAME, as LiteLLM names it")
    endpoint = {
        "apiKey": right.text_input(
            "API key", type="password", placeholder="By default the platform's", autocomplete="off"
        ),
        "apiBase": left.text_input("Server address", placeholder="By default the provider's"),
        "apiVersion": right.text_input("API version", placeholder="Only for Azure"),
    }
    return {"model": model.strip(), "endpoint": {name: value.strip() or None for name, value in endpoint.items()}}


def _manage(versions: dict[str, Json]) -> None:
    st.subheader("Manage a version", anchor=False)
    version = st.selectbox("Version", list(versions), format_func=lambda each: label_of(versions[each]))
    trace_id = st.text_input("Trace to try it on", placeholder="An id; by default a made-up case").strip()
    with st.container(horizontal=True):
        trial = st.form_submit_button("Try", help=TRY_HELP)
        promote = st.form_submit_button("Promote", help="Makes it the active version, calibrated or not.")
        retire = st.form_submit_button("Retire", help="It judges no more, and its scores stay.")
    if trial:
        _try(version=version, traceId=trace_id or None)
    elif promote and data.change(judges.PROMOTE, version=version):
        done("The version is active.")
    elif retire and data.change(judges.RETIRE, version=version):
        done("The version is retired.")


def _try(**variables: object) -> None:
    with st.spinner("Asking the judge"):
        answer = data.change(judges.TRY, **variables)
    if answer is None:
        return
    trial = answer["tryJudge"]
    if trial["error"]:
        st.error(plain(trial["explanation"] or trial["error"]))
    else:
        st.success(plain(f"Its verdict: {trial['label']}"))
    if trial["rationale"]:
        st.text(trial["rationale"])
