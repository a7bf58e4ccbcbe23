"""One incident for a change that made an app worse, for as long as its version serves."""

from __future__ import annotations

from datetime import datetime, timedelta

from spanloom_core.findings import changes
from spanloom_core.queries.periods import DAY
from spanloom_core.stores import Stores
from spanloom_evaluation.alerts.alarms import Alarm, Alarms
from spanloom_evaluation.alerts.rules import Kind, Rules
from spanloom_evaluation.regressions.changes import WATCH, Status
from spanloom_evaluation.regressions.findings import Finding, read_findings
from spanloom_evaluation.regressions.metrics import Category, Source
from spanloom_evaluation.regressions.results import Result
from spanloom_evaluation.regressions.versions import Version
from spanloom_evaluation.statistics.sequential import Scale

MOST_LINES = 8
ESCALATED = ":quality"  # ends the key of a second incident, when a change known to be slow or dear proves worse too


def check_findings(stores: Stores, project: str, rules: Rules, now: datetime) -> None:
    alarms = Alarms(stores, project, Kind.REGRESSION.value)
    is_news = changes.c.is_worse & (changes.c.started_at > now - timedelta(seconds=WATCH))
    is_open = changes.c.id.in_([key.removesuffix(ESCALATED) for key in alarms.opened_at])
    findings = read_findings(stores.control, [project], is_news | is_open)
    # A version that serves only at night seems to be rolled back every morning.
    just_resolved = {key.removesuffix(ESCALATED) for key in alarms.resolved_since(now - DAY)} if findings else ()
    raised, lasting = {}, set()
    for finding in findings:
        is_watched = rules.of(finding.app, Kind.REGRESSION).enabled and not finding.accepted_at
        if not is_watched or finding.status is not Status.LIVE:
            continue
        if any(result.looks_worse for result in finding.results):
            lasting |= {finding.id, finding.id + ESCALATED}
        is_serving = now - finding.last_seen_at < DAY  # which imported history is not
        if finding.regressions and is_serving and finding.id not in just_resolved:
            harms_quality = any(result.metric.category is Category.QUALITY for result in finding.regressions)
            if harms_quality or finding.id + ESCALATED not in alarms.opened_at:
                raised[finding.id + ESCALATED * harms_quality] = _alarm(finding, harms_quality)
    alarms.settle(raised, lasting)


def _alarm(finding: Finding, harms_quality: bool) -> Alarm:
    old, new = (_named(side.version) for side in (finding.design.before, finding.design.after))
    worse = sorted(finding.regressions, key=lambda result: result.metric.category is not Category.QUALITY)
    is_dearer = any(result.metric.category is Category.COST for result in worse)
    outcome = "worse" if harms_quality else "dearer" if is_dearer else "slower"
    lines = [
        f"It went from {old} to {new} on {finding.started_at:%d %B at %H:%M} UTC.",
        *map(_line, worse[:MOST_LINES]),
    ]
    params = {"app": finding.app, "finding": finding.id}
    return Alarm(f"{finding.app} got {outcome} with {new}", "\n".join(lines), "quality", params)


def _named(version: Version) -> str:
    """Incidents are kept for ever, so they leave out the prompt's name, which a scrub may have to change."""
    prefix = "v" if version.prompt_version.isdecimal() else ""  # the prompt registry's versions are bare numbers
    return str(Version("", prefix + version.prompt_version, version.model)) or "another prompt"


def _line(result: Result) -> str:
    metric, effect = result.metric, result.effect
    assert effect
    value, change = {
        Scale.RATE: ("{:.1%}", "{:+.1%}"),
        Scale.SCORE: ("{:.3g}", "{:+.3g}"),
        Scale.LATENCY: ("{:,.0f} ms", "{:+.0%}"),
        Scale.COST: ("${:.3g}", "{:+.0%}"),
    }[metric.scale]
    name = f"Passing the check {metric.name}" if metric.source is Source.CHECK else metric.name
    return (
        f"{name}: {value.format(result.before.mean)} to {value.format(result.after.mean)} "
        f"(a change of {change.format(effect.low)} to {change.format(effect.high)}; "
        f"{result.before.count:,} before and {result.after.count:,} after)."
    )
