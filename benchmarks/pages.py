"""How long each page of the dashboard takes to draw in Chromium, on a platform that is running.

    python -m benchmarks.pages DATA_DIR [--project NAME] [--period 7d] [--rounds 5]

A page is drawn when its script has ended and every chart is on the screen. Each round signs in anew, so no answer
comes from the dashboard's cache; the browser keeps its scripts, and a first round that loads them is not counted.
"Opened" starts at the address bar, and so includes the start of Streamlit's front end. "Clicked" starts at the sidebar.
"""

from __future__ import annotations

import argparse
import json
import shutil
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from playwright.sync_api import Page, sync_playwright

from spanloom import Client

TARGET_SECONDS = 1.5
IS_DRAWN = """title => document.querySelector('[data-test-script-state="notRunning"]')
    && document.querySelector("h1")?.innerText.startsWith(title)
    && !document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]')
    && [...document.querySelectorAll('[data-testid="stVegaLiteChart"]')].every(c => c.querySelector("svg, canvas"))"""
FAULTS = '[data-testid="stException"]'
ENTRIES = """query($project: String, $start: DateTime!, $end: DateTime!) {
    traces(first: 1, project: $project) { nodes { id } }
    changes(start: $start, end: $end, first: 1, project: $project) { nodes { id app } }
    annotationQueues(first: 1, project: $project) { nodes { id } }
    datasets(first: 1, project: $project) { nodes { name } }
    experiments(first: 1, project: $project) { nodes { id } }
    prompts(first: 1, project: $project) { nodes { name } } }"""
View = tuple[str, dict[str, str]]  # a page's path, and its parameters


def inner_views(client: Client, project: str) -> dict[str, View]:
    """Those that the sidebar does not lead to, as far as the project has something to show in them."""
    now = datetime.now(UTC)
    found = client.query(ENTRIES, project=project, start=now - timedelta(days=90), end=now)
    views = {f"Quality: {view}": ("quality", {"view": view}) for view in ("changes", "unhappiness", "judges")}
    for change in found["changes"]["nodes"]:
        views["Quality: one change"] = ("quality", {"finding": change["id"]})
        views["Quality: compare"] = ("quality", {"view": "compare", "app": change["app"]})
    for listed, path, parameter, field in (
        ("traces", "traces", "trace", "id"),
        ("annotationQueues", "labelling", "queue", "id"),
        ("datasets", "datasets", "dataset", "name"),
        ("experiments", "experiments", "experiment", "id"),
        ("prompts", "prompts", "name", "name"),
    ):
        views |= {f"{path.capitalize()}: one": (path, {parameter: each[field]}) for each in found[listed]["nodes"]}
    return views


def seconds_until_drawn(page: Page, since: float, title: str = "") -> float:
    page.wait_for_function(IS_DRAWN, arg=title, polling=25)
    seconds = time.perf_counter() - since
    if page.locator(FAULTS).count():
        raise SystemExit(f"{page.url} failed. The dashboard's log says why.")
    return seconds


def measure(page: Page, key: str, inner: dict[str, View], shared: dict[str, str]) -> dict[tuple[str, str], float]:
    """By view and by the way there."""

    def open_afresh(path: str, parameters: dict[str, str]) -> float:
        page.request.post("/sign-in", form={"key": key}, max_redirects=0)
        start = time.perf_counter()
        page.goto(f"/{path}?{urlencode(shared | parameters)}", wait_until="commit")
        return seconds_until_drawn(page, start)

    open_afresh("settings", {})
    links = page.get_by_test_id("stSidebarNavLink")
    titles, times = [title.strip() for title in links.all_inner_texts()], {}
    for number, title in enumerate(titles):
        start = time.perf_counter()
        links.nth(number).dispatch_event("click")
        times[title, "Clicked"] = seconds_until_drawn(page, start, title)
    views: dict[str, View] = {title: (title.lower(), {}) for title in titles}
    return times | {(name, "Opened"): open_afresh(*view) for name, view in (views | inner).items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_dir", type=Path, help="of a `spanloom up` that is running with its dashboard")
    parser.add_argument("--project", default="default")
    parser.add_argument("--period", default="7d", help="as in the dashboard's addresses")
    parser.add_argument("--rounds", type=int, default=5)
    asked = parser.parse_args()
    connection = json.loads((asked.data_dir / "connection.json").read_text())
    if not connection.get("dashboard_url"):
        raise SystemExit("That platform has no dashboard. Start it without --headless.")
    with Client(connection["url"], connection["admin_key"]) as client:
        inner = inner_views(client, asked.project)
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    shared = {"project": asked.project, "period": asked.period}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=connection["dashboard_url"], viewport={"width": 1400, "height": 900})
        page.set_default_timeout(120_000)
        measure(page, connection["admin_key"], {}, shared)
        for _ in range(asked.rounds):
            for (name, way), seconds in measure(page, connection["admin_key"], inner, shared).items():
                times[name][way].append(seconds)
    print(f"Medians of {asked.rounds} rounds, in seconds; * is over {TARGET_SECONDS} s.\n")
    print("| Page | Clicked | Opened |\n| --- | --- | --- |")
    for name, ways in times.items():
        print(f"| {name} | {_written(ways['Clicked'])} | {_written(ways['Opened'])} |")


def _written(seconds: list[float]) -> str:
    return f"{median(seconds):.2f}{'*' if median(seconds) > TARGET_SECONDS else ''}" if seconds else ""


if __name__ == "__main__":
    main()
