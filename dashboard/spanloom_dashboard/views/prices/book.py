"""The project's own prices, and the log of changes."""

from __future__ import annotations

from decimal import Decimal

import streamlit as st

from spanloom_dashboard import data, formats, tables
from spanloom_dashboard.loaders import prices
from spanloom_dashboard.loaders.prices import Json
from spanloom_dashboard.views.prices.forms import RATES, report

ALL_RATES = RATES | {
    "cacheWrite1h": "Cache write for an hour",
    "reasoning": "Reasoning",
    "inputAudio": "Audio in",
    "outputAudio": "Audio out",
}
MAX_LINES = 8


def own_prices(own: list[Json]) -> None:
    st.subheader("Your prices", anchor=False)
    if not own:
        st.caption("None yet. Add negotiated rates, self-hosted models and aliases for deployment names.")
        return
    rows = [
        {
            "Model": _name(price),
            "Per million tokens": _rates(price),
            "From (UTC)": formats.moment(price["validFrom"]),
            "Until (UTC)": formats.moment(price["validTo"]),
            "Holds in": price["project"] or "Every project",
            "Entered by": price["recordedBy"],
        }
        for price in own
    ]
    tables.table("Your prices", rows, words=rows[0].keys(), prose=["Model", "Per million tokens"])
    if data.role() == "ADMIN":
        _withdraw({price["id"]: price for price in own if price["project"] or data.visitor().is_platform_admin})


def changes(log: list[Json]) -> None:
    st.subheader("Latest changes", anchor=False)
    rows = [
        {
            "When (UTC)": formats.moment(change["recordedAt"]),
            "Who": change["author"],
            "What": tables.Cell(_what(change), note=change["note"]),
            "How totals moved": _impact(change),
        }
        for change in log
    ]
    if rows:
        tables.table("Price changes", rows, words=["Who"], prose=["What", "How totals moved"])
    else:
        st.caption("No price has been changed.")


def _withdraw(by_id: dict[str, Json]) -> None:
    with st.form("withdraw", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "Remove a price as if it had never been entered",
            list(by_id),
            index=None,
            format_func=lambda id_: f"{_line(by_id[id_])} (#{id_})",
        )
        is_asked = st.form_submit_button("Withdraw")
    if is_asked and chosen is None:
        st.error("Choose a price first.")
    elif is_asked and chosen:
        report(prices.withdraw(by_id[chosen]))


def _name(price: Json) -> str:
    parts = ["/".join(filter(None, (price["provider"], price["model"])))]
    if price["serviceTier"] != "STANDARD":
        parts.append(price["serviceTier"].lower())
    if price["aboveTokens"]:
        parts.append(f"above {price['aboveTokens']:,} tokens")
    return ", ".join(parts)


def _rates(price: Json) -> str:
    if price["aliasOf"]:
        return f"as {price['aliasOf']}"
    given = {label: price[name] for name, label in ALL_RATES.items() if price[name] is not None}
    return ", ".join(f"{label.lower()} ${Decimal(rate):f}" for label, rate in given.items())


def _line(price: Json) -> str:
    return f"{_name(price)} from {price['validFrom'][:10]}: {_rates(price)}"


def _what(change: Json) -> str:
    lines = [f"{verb} {_line(price)}" for verb in ("Retired", "Added") for price in change[verb.lower()]]
    return _first(lines) or "New list prices"


def _impact(change: Json) -> str:
    if change["pending"]:
        return "Known after the next model run"
    lines = [
        f"{each['model']}: {_cost(each, 'Before')} → {_cost(each, 'After')}"
        f" for {formats.counted(each['calls'], 'call')}"
        for each in change["impacts"]
    ]
    return _first(lines) or "No calls were affected"


def _cost(impact: Json, when: str) -> str:
    return formats.cost({"costUsd": impact[f"costUsd{when}"], "unpricedCalls": impact[f"unpricedCalls{when}"]})


def _first(lines: list[str]) -> str:
    more = [f"and {len(lines) - MAX_LINES:,} more"] if len(lines) > MAX_LINES else []
    return "\n".join(lines[:MAX_LINES] + more)
