"""Experiments. Only a comparison is cached: its two sides are finished, and it holds no text."""

from __future__ import annotations

from typing import Any

from spanloom_dashboard import data

Json = dict[str, Any]
EXPERIMENT = """id name target dataset datasetVersion datasetLabel evaluators { name version } itemCount resultCount
    errorCount summary { name count mean low high } createdAt finishedAt"""
LIST = f"""query($project: String, $dataset: String, $after: String) {{
    experiments(dataset: $dataset, after: $after, project: $project) {{
        nodes {{ {EXPERIMENT} }} pageInfo {{ hasNextPage endCursor }} }} }}"""
ONE = f"query($project: String, $id: ID!) {{ experiment(id: $id, project: $project) {{ {EXPERIMENT} }} }}"
OTHERS = """query($project: String, $dataset: String) { experiments(dataset: $dataset, first: 200, project: $project) {
    nodes { id name datasetLabel evaluators { name version } createdAt finishedAt } } }"""
COMPARE = """query($project: String, $baseline: ID!, $candidate: ID!) {
    compareExperiments(baseline: $baseline, candidate: $candidate, project: $project) { passed tested warnings
        gaps { name lost allowed failed }
        metrics { name slice n baseline candidate delta low high confidence status finding } } }"""
RESULT = "{ tags output error scores { evaluator value reason } }"
PAIRS = f"""query($project: String, $candidate: ID!, $baseline: ID, $evaluator: String, $tag: String, $after: String) {{
    experimentPairs(
        candidate: $candidate, baseline: $baseline, evaluator: $evaluator, tag: $tag, after: $after, project: $project
    ) {{ nodes {{ itemId input expected baseline {RESULT} candidate {RESULT} }}
        pageInfo {{ hasNextPage endCursor }} }} }}"""
DELETE = "mutation($project: String, $id: ID!) { deleteExperiment(id: $id, project: $project) { id } }"


def page(dataset: str | None, after: str | None) -> Json:
    found: Json = data.load(LIST, fresh=True, dataset=dataset, after=after)["experiments"]
    return found


def experiment(experiment_id: str) -> Json | None:
    found: Json | None = data.load(ONE, fresh=True, id=experiment_id)["experiment"]
    return found


def comparable(one: Json) -> list[Json]:
    """The other finished experiments on the same items, with no evaluator in another version. Newest first."""
    versions = {each["name"]: each["version"] for each in one["evaluators"]}
    return [
        other
        for other in data.load(OTHERS, fresh=True, dataset=one["dataset"])["experiments"]["nodes"]
        if other["id"] != one["id"]
        and other["finishedAt"]
        and other["datasetLabel"] == one["datasetLabel"]
        and all(versions.get(each["name"], each["version"]) == each["version"] for each in other["evaluators"])
    ]


def comparison(baseline: str, candidate: str) -> Json:
    found: Json = data.load(COMPARE, baseline=baseline, candidate=candidate)["compareExperiments"]
    return found


def pairs(candidate: str, baseline: str | None, evaluator: str | None, tag: str | None, after: str | None) -> Json:
    asked = {"candidate": candidate, "baseline": baseline, "evaluator": evaluator, "tag": tag, "after": after}
    found: Json = data.load(PAIRS, fresh=True, **asked)["experimentPairs"]
    return found
