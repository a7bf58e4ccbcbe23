"""One experiment, against a baseline if there is one."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import data, formats, layout, notices, tables, url
from spanloom_dashboard.loaders import experiments
from spanloom_dashboard.loaders.experiments import Json
from spanloom_dashboard.views.experiments import measures
from spanloom_dashboard.views.experiments.outputs import outputs
from spanloom_dashboard.views.experiments.verdict import gate_verdict

PARAMETERS = ("experiment", "baseline", "evaluator", "tag", "after")
NO_BASELINE = "none"


def open_experiment(experiment_id: str) -> None:
    layout.back("All experiments", *PARAMETERS)
    experiment = experiments.experiment(experiment_id)
    if experiment is None:
        st.warning("This project has no such experiment. It may have been deleted, or be in another project.")
        return
    with layout.title(experiment["name"]):
        baseline = _choose_baseline(experiment) if experiment["finishedAt"] else None
        if layout.may_work() and st.button("Delete"):
            _delete(experiment["id"])
    tables.facts(
        {
            "Ran": experiment["target"],
            "Dataset": dataset_link(experiment),
            "Items": results(experiment),
            **{measures.title(each["name"]): measures.mean(each) for each in experiment["summary"]},
            "Started (UTC)": formats.moment(experiment["createdAt"]),
        }
    )
    if experiment["finishedAt"]:
        st.caption(measures.HOW_TO_READ)
    else:
        st.info("It is still running, or was interrupted. Run it again, and it goes on where it stopped.")
    if baseline:
        gate_verdict(experiments.comparison(baseline["id"], experiment["id"]), baseline["name"])
    if layout.may_work():
        outputs(experiment, baseline)
    else:
        st.info("Outputs are text, which is hidden from viewers.")


def dataset_link(experiment: Json) -> tables.Cell:
    name, version = experiment["dataset"], experiment["datasetVersion"]
    if name is None:
        return tables.Cell("Local items", tone="faint")
    return tables.Cell(name, url.to("datasets", dataset=name, version=str(version)), note=f"version {version}")


def results(experiment: Json) -> tables.Cell:
    if not experiment["finishedAt"]:
        return tables.Cell(f"{experiment['resultCount']:,} of {experiment['itemCount']:,}", note="unfinished")
    errors = experiment["errorCount"]
    return tables.Cell(formats.count(experiment["itemCount"]), note=formats.counted(errors, "error") if errors else "")


def _choose_baseline(experiment: Json) -> Json | None:
    """By default the latest before it that the gate can compare it with."""
    others = {other["id"]: other for other in experiments.comparable(experiment)}
    if not others:
        return None
    earlier = (id for id, other in others.items() if other["createdAt"] < experiment["createdAt"])
    names = {id: f"Against {other['name']}, {formats.moment(other['createdAt'])}" for id, other in others.items()}
    names[NO_BASELINE] = "On its own"
    tied = url.mirrored("baseline", next(earlier, NO_BASELINE), names)
    chosen = st.selectbox(
        "Baseline", list(names), format_func=names.__getitem__, label_visibility="collapsed", width=360, **tied
    )
    return others.get(chosen)


@st.dialog("Delete this experiment?")
def _delete(experiment_id: str) -> None:
    st.write("Its outputs and scores go with it. The dataset stays.")
    if st.button("Delete for good", type="primary") and data.change(experiments.DELETE, id=experiment_id):
        url.put(**dict.fromkeys(PARAMETERS))
        notices.done("The experiment is deleted.")
