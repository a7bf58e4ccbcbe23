"""Datasets. Nothing is cached: items are text, and rules and apps add to them at any time."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable
from typing import Any

from spanloom_dashboard import data

Json = dict[str, Any]
DATASET = "name description version itemCount createdAt frozenAt"
CHANGE = "version itemCount added changed unchanged removed erased"
OF = "dataset: $name, project: $project"
LIST = f"""query($project: String, $after: String) {{
    datasets(after: $after, project: $project) {{ nodes {{ {DATASET} }} pageInfo {{ hasNextPage endCursor }} }} }}"""
NAMES = "query($project: String) { datasets(first: 1000, project: $project) { nodes { name } } }"
HEAD = f"""query($project: String, $name: String!) {{
    datasetVersions({OF}) {{ nodes {{ {DATASET} }} }}
    datasetRule({OF}) {{ errors failedChecks thumbsDown apps maxItems since }} }}"""
VERSION = f"""query($project: String, $name: String!, $version: Int!, $tag: String, $after: String, $text: Boolean!) {{
    dataset(name: $name, version: $version, project: $project) {{ {DATASET} }}
    datasetTags({OF}, version: $version) {{ tag itemCount }}
    datasetItems({OF}, version: $version, tag: $tag, first: 25, after: $after) @include(if: $text) {{
        nodes {{ id input expected tags source traceId }} pageInfo {{ hasNextPage endCursor }} }} }}"""
ITEM = f"""query($project: String, $name: String!, $version: Int!, $id: ID!) {{
    datasetItems({OF}, version: $version, ids: [$id]) {{
        nodes {{ id input expected documents tags metadata source traceId addedIn createdAt }} }} }}"""
FILE = f"""query($project: String, $name: String!, $format: DatasetFormat!, $version: Int!, $tag: String) {{
    datasetFile({OF}, format: $format, version: $version, tag: $tag) }}"""
SAVE = """mutation($project: String, $name: String!, $description: String) {
    saveDataset(name: $name, description: $description, project: $project) { name } }"""
FREEZE = "mutation($project: String, $name: String!) { freezeDataset(name: $name, project: $project) { version } }"
DELETE = "mutation($project: String, $name: String!) { deleteDataset(name: $name, project: $project) { name } }"
IMPORT = f"""mutation($project: String, $name: String!, $file: Base64!, $input: [String!], $expected: String,
    $replace: Boolean!) {{ change: importDataset(
        {OF}, file: $file, inputColumns: $input, expectedColumn: $expected, replace: $replace) {{ {CHANGE} }} }}"""
ADD_TRACES = f"""mutation($project: String, $name: String!, $traces: [ID!]!, $tags: [String!], $expected: JSON,
    $isRight: Boolean!) {{ change: addTracesToDataset(
        {OF}, traceIds: $traces, tags: $tags, expected: $expected, answerIsExpected: $isRight) {{ {CHANGE} }} }}"""
REMOVE = f"""mutation($project: String, $name: String!, $id: ID!) {{
    change: removeDatasetItems({OF}, ids: [$id]) {{ {CHANGE} }} }}"""
SET_RULE = f"""mutation($project: String, $name: String!, $rule: DatasetRuleInput!) {{
    setDatasetRule({OF}, rule: $rule) {{ since }} }}"""
REMOVE_RULE = f"mutation($project: String, $name: String!) {{ removeDatasetRule({OF}) }}"


def page(after: str | None) -> Json:
    found: Json = data.load(LIST, fresh=True, after=after)["datasets"]
    return found


def names() -> list[str]:
    return sorted(each["name"] for each in data.load(NAMES, fresh=True)["datasets"]["nodes"])


def versions_and_rule(name: str) -> tuple[list[Json], Json | None]:
    found = data.load(HEAD, fresh=True, name=name)
    return found["datasetVersions"]["nodes"], found["datasetRule"]


def version(name: str, number: int, tag: str | None, after: str | None, with_items: bool) -> Json:
    return data.load(VERSION, fresh=True, name=name, version=number, tag=tag, after=after, text=with_items)


def item(name: str, number: int, item_id: str) -> Json | None:
    return next(iter(data.load(ITEM, fresh=True, name=name, version=number, id=item_id)["datasetItems"]["nodes"]), None)


def file(name: str, number: int, tag: str | None, file_format: str) -> Callable[[], str]:
    """Called at the click, outside the session, so that only a real download leaves an audit record."""
    client, asked = data.visitor().client, {"project": data.project(), "name": name, "version": number, "tag": tag}
    return lambda: client.query(FILE, **asked, format=file_format)["datasetFile"]


def import_file(name: str, content: bytes, inputs: list[str], expected: str | None, replace: bool) -> Json | None:
    encoded = b64encode(content).decode()
    return _change(IMPORT, name=name, file=encoded, input=inputs or None, expected=expected, replace=replace)


def add_traces(name: str, trace_ids: list[str], tags: list[str], expected: str | None, is_right: bool) -> Json | None:
    return _change(ADD_TRACES, name=name, traces=trace_ids, tags=tags, expected=expected, isRight=is_right)


def remove_item(name: str, item_id: str) -> Json | None:
    return _change(REMOVE, name=name, id=item_id)


def _change(document: str, /, **variables: Any) -> Json | None:
    changed = data.change(document, **variables)
    return changed["change"] if changed else None
