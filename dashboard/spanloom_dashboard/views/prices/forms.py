"""The three ways to enter prices."""

from __future__ import annotations

from datetime import UTC, date, datetime
from decimal import Decimal

import streamlit as st

from spanloom_dashboard import data, notices, url
from spanloom_dashboard.loaders import prices
from spanloom_dashboard.loaders.prices import Json
from spanloom_dashboard.periods import EARLIEST, LATEST
from spanloom_dashboard.text import plain

TIERS = ("standard", "batch", "flex", "priority")
RATES = {"input": "Input", "output": "Output", "cacheRead": "Cache read", "cacheWrite": "Cache write"}
EXAMPLE = "provider,model,valid_from,input,output,cache_read\nopenai,gpt-5,2026-07-01,1.00,8.00,0.10"


def section(unpriced: list[Json]) -> None:
    # By default a price reaches back to the first call that lacked one.
    days = [date.fromisoformat(row["firstDay"]) for row in unpriced if row["model"] == url.get("model")]
    since = min(days, default=datetime.now(UTC).date())
    rates, alias, file = st.tabs(["Set a price", "Add an alias", "Import a file"])
    with rates, st.form("price"):
        _rates(since)
    with alias, st.form("alias"):
        _alias(since)
    with file, st.form("price_file"):
        _file()


def report(changed: Json | None) -> None:
    if changed is None:
        return
    outcome = changed["outcome"]
    counts = ", ".join(f"{outcome[kind]:,} {kind}" for kind in ("added", "corrected", "withdrawn", "unchanged"))
    ignored = ", ".join(outcome["ignoredColumns"])
    notices.done(plain(f"Prices: {counts}." + (f" Columns not read: {ignored}." if ignored else "")))


def _rates(since: date) -> None:
    price = _model(since)
    *columns, last = st.columns(len(RATES) + 1)
    for column, (name, label) in zip(columns, RATES.items(), strict=True):
        hint = "As input" if name.startswith("cache") else "$ per million"
        rate = column.number_input(label, min_value=0.0, value=None, format="%g", placeholder=hint)
        price[name] = None if rate is None else Decimal(str(rate))
    asked = url.get("tier")
    tier = last.selectbox("Service tier", TIERS, TIERS.index(asked) if asked in TIERS else 0, str.capitalize)
    st.caption("Rates are in dollars per million tokens. Write 0 for free.")
    note, project = _note_and_place()
    if st.form_submit_button("Save price", type="primary"):
        report(prices.set_price(price | {"serviceTier": tier.upper()}, note, project))


def _alias(since: date) -> None:
    price = _model(since)
    target = st.text_input("Takes the prices of", placeholder="gpt-4o").strip()
    note, project = _note_and_place()
    if st.form_submit_button("Save alias", type="primary"):
        if target:
            report(prices.set_price(price | {"aliasOf": target}, note, project))
        else:
            st.error("Name the model whose prices it takes.")


def _file() -> None:
    st.code(EXAMPLE, language=None)
    file = st.file_uploader("A CSV or Excel file, in dollars per million tokens", ["csv", "tsv", "txt", "xlsx"])
    note, project = _note_and_place()
    if st.form_submit_button("Import", type="primary"):
        if file:
            report(prices.import_file(file.getvalue(), note, project))
        else:
            st.error("Choose a file first.")


def _model(since: date) -> Json:
    model, provider, start = st.columns(3)
    return {
        "model": model.text_input("Model or deployment", url.get("model") or "").strip(),
        "provider": provider.text_input("Provider", url.get("provider") or "", placeholder="Any").strip(),
        "validFrom": f"{start.date_input('Valid from (UTC)', since, EARLIEST, LATEST)}T00:00:00Z",
    }


def _note_and_place() -> tuple[str, str | None]:
    note = st.text_input("Reason", placeholder="Kept in the log of changes")
    everywhere = data.visitor().is_platform_admin and st.checkbox("In every project")
    return note, None if everywhere else data.project()
