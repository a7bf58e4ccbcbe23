"""Redacts stored span names and labels again. A value found in the window is replaced throughout the project."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from spanloom_core.findings import forget_findings
from spanloom_core.modelling.dbt import dbt_lock
from spanloom_core.modelling.expiry import GOLD_TABLES, SPAN_TABLES
from spanloom_core.stores import Stores
from spanloom_ingestion.pipeline.labels import SPAN_LABELS, changed_labels, changed_names, is_operation_and_target
from spanloom_ingestion.privacy.garbage import SYNC
from spanloom_ingestion.privacy.windows import Window, in_window
from spanloom_ingestion.redaction import Redactor

SCORES = "bronze.scores"
NAME_COLUMNS = ("name",)
LABEL_COLUMNS = (*SPAN_LABELS, "tools", "tags", "evaluator", "metric")
BYTES_AT_ONCE = 80_000  # a mutation names the old values twice, and its text may not pass 256 KB
OF_PROJECT = "project = {project:String}"
OLD, NEW = "{old:Array(String)}", "{new:Array(String)}"


def redact_labels_again(stores: Stores, project: str, window: Window, redactor: Redactor) -> int:
    """Returns the number of distinct values that changed."""
    params = window.params(project)
    spans = f"FROM bronze.spans WHERE {OF_PROJECT} AND ({in_window('start_time')} OR {in_window('ingested_at')})"
    scores = f"FROM {SCORES} WHERE {OF_PROJECT} AND ({in_window('scored_at')} OR {in_window('ingested_at')})"
    named = stores.warehouse.rows(f"SELECT DISTINCT name, [app, model, request_model] AS targets {spans}", params)
    labelled = stores.warehouse.rows(
        f"""
        SELECT DISTINCT arrayJoin(arrayConcat([{", ".join(SPAN_LABELS)}], tags)) AS value {spans}
        UNION DISTINCT
        SELECT DISTINCT arrayJoin([name, label]) AS value {scores}
        """,
        params,
    )
    found = changed_names({row["name"] for row in named}, redactor)
    names = {
        name: found[name]
        for name, targets in (row.values() for row in named)
        if name in found and not is_operation_and_target(name, found[name], targets)
    }
    labels = changed_labels({row["value"] for row in labelled}, redactor, stores.settings.derive_key("label", project))
    if names or labels:
        # The raw tables go last, as a repeat finds the values there; until then no model may copy them anew.
        with dbt_lock(stores.settings):
            for table in reversed([*SPAN_TABLES, *GOLD_TABLES]):
                if table == SCORES:
                    _replace_in_scores(stores, project, labels)
                else:
                    _replace(stores, project, table, NAME_COLUMNS, names)
                    _replace(stores, project, table, LABEL_COLUMNS, labels)
        forget_findings(stores.control, project)
    return len(names) + len(labels)


def _replace(stores: Stores, project: str, table: str, wanted: tuple[str, ...], changes: Mapping[str, str]) -> None:
    columns = stores.warehouse.rows(
        """
        SELECT name, startsWith(type, 'Array') AS is_list FROM system.columns
        WHERE (database, table) = ({database:String}, {table:String}) AND name IN {wanted:Array(String)}
        """,
        dict(zip(("database", "table"), table.split("."), strict=True), wanted=list(wanted)),
    )
    for params in _batches(project, changes):
        for name, is_list in (column.values() for column in columns):
            holds = f"{OF_PROJECT} AND " + (f"hasAny({name}, {OLD})" if is_list else f"has({OLD}, {name})")
            value = f"arrayMap(item -> {_replaced('item')}, {name})" if is_list else _replaced(name)
            if stores.warehouse.rows(f"SELECT 1 FROM {table} WHERE {holds} LIMIT 1", params):
                stores.warehouse.command(f"ALTER TABLE {table} UPDATE {name} = {value} WHERE {holds}", params, SYNC)


def _replace_in_scores(stores: Stores, project: str, changes: Mapping[str, str]) -> None:
    """The name is in the sort key, which no update may touch."""
    _replace(stores, project, SCORES, ("label",), changes)
    holds = f"{OF_PROJECT} AND has({OLD}, name)"
    for params in _batches(project, changes):
        renamed = f"SELECT * REPLACE {_replaced('name')} AS name FROM (SELECT * FROM {SCORES} WHERE {holds})"
        stores.warehouse.command(f"INSERT INTO {SCORES} {renamed}", params)
        stores.warehouse.command(f"ALTER TABLE {SCORES} DELETE WHERE {holds}", params, SYNC)


def _replaced(column: str) -> str:
    return f"transform(CAST({column} AS String), {OLD}, {NEW})"


def _batches(project: str, changes: Mapping[str, str]) -> Iterator[dict[str, object]]:
    batches: list[dict[str, str]] = []
    size = BYTES_AT_ONCE
    for old, new in changes.items():
        if size >= BYTES_AT_ONCE:
            batches.append({})
            size = 0
        batches[-1][old] = new
        size += len(old.encode()) + len(new.encode())
    return ({"project": project, "old": list(batch), "new": list(batch.values())} for batch in batches)
