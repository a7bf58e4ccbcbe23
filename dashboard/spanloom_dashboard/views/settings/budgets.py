"""Monthly budgets of the project and its apps."""

from __future__ import annotations

from decimal import Decimal

import streamlit as st

from spanloom_dashboard import data
from spanloom_dashboard.loaders.cost import BUDGETS, FORECAST
from spanloom_dashboard.notices import done, show_done
from spanloom_dashboard.views.cost.month import budget_table
from spanloom_dashboard.views.settings.parts import ask_app

MONTH = f"query($project: String, $where: UsageFilter) {{ {BUDGETS} {FORECAST} }}"
SET = """mutation($project: String, $app: String, $usd: Decimal) {
    setBudget(monthlyUsd: $usd, app: $app, project: $project) { app } }"""


def section() -> None:
    show_done()
    found = data.load(MONTH, fresh=True)
    if found["budgets"]:
        budget_table(found["budgets"], found["costForecast"])
    else:
        st.info("No budget yet. With one, the forecast says whether the month will stay within it.")
    with st.form("budget"):
        with st.container(horizontal=True):
            app = ask_app("For")
            dollars = st.number_input("Dollars a month", 0.0, value=None, step=1.0, format="%.2f")
        st.caption("A budget raises an alert at 80% and at 100% of a UTC month. Nothing is ever refused.")
        with st.container(horizontal=True):
            save, remove = st.form_submit_button("Set budget", type="primary"), st.form_submit_button("Remove")
        if save and dollars is None:
            st.error("Give an amount first.")
        elif save and data.change(SET, app=app, usd=Decimal(str(dollars))):
            done("The budget is set.")
        elif remove and data.change(SET, app=app, usd=None):
            done("It has no budget now.")
