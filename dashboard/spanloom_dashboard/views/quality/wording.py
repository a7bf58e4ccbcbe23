"""A change and what it did, in words and with links to its traces."""

from __future__ import annotations

from spanloom_dashboard import formats, measures, url
from spanloom_dashboard.loaders.figures import Json
from spanloom_dashboard.tables import Cell, Line
from spanloom_dashboard.trace_links import traces_url

HARMS = {"QUALITY": "worse", "COST": "dearer", "LATENCY": "slower"}  # the gravest first
STATUSES = {"LIVE": "Still live", "ROLLED_BACK": "Rolled back", "REPLACED": "Replaced"}


def what_changed(compared: Json) -> str:
    """Such as "prompt v3 → v4"."""
    old, new = compared["before"]["version"], compared["after"]["version"]
    prompt = ("promptVersion",) if old["promptName"] == new["promptName"] else ("promptName", "promptVersion")
    parts = []
    for kind, fields in (("prompt", prompt), ("model", ("model",))):
        first, second = (" ".join(filter(None, map(side.get, fields))) or url.NOT_SET for side in (old, new))
        if first != second:
            parts.append(f"{kind} {first} → {second}")
    return " and ".join(parts)


def with_verdict(compared: Json, verdict: str) -> list[Json]:
    """The gravest first, and of those the users' own word."""
    found = [metric for metric in compared["metrics"] if metric["verdict"] == verdict]
    return sorted(
        found, key=lambda each: (list(HARMS).index(each["category"]), measures.identity(each) != measures.THUMBS)
    )


def is_undecided(compared: Json) -> bool:
    return all(metric["verdict"] == "NOT_ENOUGH_DATA" for metric in compared["metrics"])


def outcome(compared: Json) -> Cell:
    if worse := with_verdict(compared, "WORSE"):
        return Cell(HARMS[worse[0]["category"]].capitalize(), tone="bad")
    if with_verdict(compared, "BETTER"):
        return Cell("Better", tone="good")
    return Cell("Too early to tell", tone="faint") if is_undecided(compared) else Cell("No harm found")


def status(change: Json, place: str = "") -> str:
    return STATUSES[change["status"]] + place + (", accepted" if change["acceptedAt"] else "")


def change_url(change_id: str, app: str) -> str:
    return url.to("quality", app=app, finding=change_id)


def headline(change: Json) -> Line:
    """Of a change that did harm."""
    place = f" in {change['environment']}" if change["environment"] else ""
    return [
        Cell(change["app"], tone="strong"),
        " got ",
        Cell(outcome(change).text.lower(), tone="bad"),
        " after ",
        Cell(what_changed(change), change_url(change["id"], change["app"])),
        f" on {formats.day(change['startedAt'])}",
        Cell(".", note=status(change, place)),
    ]


def sentence(compared: Json, metric: Json) -> Line:
    said = f" {measures.movement(metric, metric)}"
    return [
        Cell(measures.name(metric), traces_of(compared, metric)),
        Cell(said, note=measures.evidence(metric, metric)),
    ]


def traces_of(compared: Json, metric: Json, side: str = "after", **more: str) -> str:
    """The traces that count against the metric, or else its examples, or else all on that side."""
    where = measures.bad_traces(metric)
    if not (where or more) and side == "after" and metric["exampleTraceIds"]:
        return traces_url(traceIds=metric["exampleTraceIds"])
    version, window = compared[side]["version"], {end: compared[side][end] for end in ("start", "end")}
    # A failed call may name its model by an alias, so it is a filter only where nothing else tells the sides apart.
    is_by_model = compared["isConcurrent"] and what_changed(compared).startswith("model")
    return traces_url(
        app=compared["app"],
        environment=compared["environment"],
        promptName=version["promptName"],
        promptVersion=version["promptVersion"],
        model=version["model"] if is_by_model else None,
        **window | where | more,
    )
