"""Experiments: the list, or the one that the URL names."""

from __future__ import annotations

import streamlit as st

from spanloom_dashboard import formats, layout, tables, url
from spanloom_dashboard.loaders import experiments
from spanloom_dashboard.loaders.experiments import Json
from spanloom_dashboard.text import plain
from spanloom_dashboard.views.experiments import measures
from spanloom_dashboard.views.experiments.experiment import dataset_link, open_experiment, results

SCORE_COLUMNS = 4
SNIPPET = """
import spanloom
from spanloom_evaluation import contains, run_experiment

spanloom.Datasets().add("sums", [{"input": f"{n} + {n}", "expected": 2 * n} for n in range(20)])


def answer(question):  # call your app here
    return f"It is {sum(map(int, question.split('+')))}."


run_experiment(answer, "sums", [contains], name="baseline")
"""


def page() -> None:
    if experiment_id := url.get("experiment"):
        open_experiment(experiment_id)
        return
    buttons = layout.title("Experiments")
    if dataset := url.get("dataset"):
        cleared = {"dataset": None, "after": None}
        buttons.button(f"Dataset: **{plain(dataset)}** ✕", on_click=url.put, kwargs=cleared)
    found = experiments.page(dataset, url.get("after"))
    if listed := found["nodes"]:
        names = list(dict.fromkeys(each["name"] for experiment in listed for each in experiment["evaluators"]))
        tables.table("Experiments", [_row(each, names[:SCORE_COLUMNS]) for each in listed], words=["Dataset"])
        more = f" for its scores beyond these {SCORE_COLUMNS}, and" if len(names) > SCORE_COLUMNS else ""
        st.caption(f"{measures.HOW_TO_READ} Open an experiment{more} to compare it with another.")
        layout.pager(found["pageInfo"])
    else:
        layout.first_steps(
            "No experiments yet",
            "An experiment runs a function or a prompt over a dataset, and scores each output. Run two, and this page "
            "says whether the second is worse, and shows their outputs side by side.",
            SNIPPET,
        )


def _row(experiment: Json, evaluators: list[str]) -> tables.Row:
    means = {each["name"]: measures.mean(each) for each in experiment["summary"]}
    address = url.to("experiments", dataset=url.get("dataset"), experiment=experiment["id"])
    return {
        "Experiment": tables.Cell(experiment["name"], address),
        "Dataset": dataset_link(experiment),
        **{name: means.get(name) for name in evaluators},
        "Items": results(experiment),
        "Started (UTC)": formats.moment(experiment["createdAt"]),
    }
