"""How many traces are judged, and what that may cost."""

from __future__ import annotations

from decimal import Decimal

import streamlit as st

from spanloom_dashboard import data
from spanloom_dashboard.loaders import judges
from spanloom_dashboard.notices import done, show_done
from spanloom_dashboard.text import plain
from spanloom_dashboard.views.quality.judges import spent_today

SHARES = {
    "sampleRate": "% of all traces",
    "thumbsDownRate": "% of those with a thumbs down",
    "newVersionRate": "% of a new version's first day",
}


def section() -> None:
    show_done()
    saved = judges.settings()["judging"]
    if not saved["configured"]:
        st.info("This project has no judge, so nothing is sampled yet. Checks and feedback cover every trace.")
    with st.form(f"sampling_{data.project()}"):
        st.subheader("What is judged", anchor=False)
        edited: dict[str, object] = {
            name: round(column.number_input(label, 0.0, 100.0, saved[name] * 100.0, 1.0, "%g") / 100, 12)
            for column, (name, label) in zip(st.columns(len(SHARES)), SHARES.items(), strict=True)
        }
        st.caption("Scores are weighted by these rates, so that judging more complaints does not lower them.")
        st.subheader("Limits of the judges", anchor=False)
        budget, unpriced, concurrency = st.columns(3)
        dollars = budget.number_input(
            "Dollars a day", 0.0, None, float(saved["judgeBudgetUsd"]), 1.0, "%g", help="0 stops them all."
        )
        edited |= {
            "judgeBudgetUsd": Decimal(str(dollars)),
            "unpricedJudgeCalls": unpriced.number_input(
                "Calls a day to models with no price", 0, None, saved["unpricedJudgeCalls"]
            ),
            "judgeConcurrency": concurrency.number_input("Calls at once", 1, None, saved["judgeConcurrency"]),
        }
        st.caption(plain(spent_today(saved)))
        if st.form_submit_button("Save sampling", type="primary") and data.change(judges.UPDATE, changes=edited):
            done("Saved.")
