"""The frame around every page: the list of pages, the project chooser and who is signed in."""

from __future__ import annotations

from pathlib import Path

import streamlit as st

from spanloom import ApiError
from spanloom_dashboard import data, notices, url
from spanloom_dashboard.config import Config
from spanloom_dashboard.text import plain
from spanloom_dashboard.views import cost, datasets, experiments, health, labelling, prices, prompts, settings, traces

STYLE = Path(__file__).with_name("style.css")
FIRST = (notices.DEMO, "default")  # the project shown when the URL names none
SIGN_OUT = """<form method="post" action="/sign-out"><button style="font: inherit; color: inherit; background: none;
border: 1px solid #8886; border-radius: .5rem; padding: .25rem .75rem; cursor: pointer">Sign out</button></form>"""


def pages() -> list[st.Page]:
    """/ leads to the first. None has a :material: icon, which Streamlit would fetch from Google as the tab's."""
    return [
        st.Page(cost.page, title="Cost", url_path="cost"),
        st.Page(traces.page, title="Traces", url_path="traces"),
        st.Page(labelling.page, title="Labelling", url_path="labelling"),
        st.Page(datasets.page, title="Datasets", url_path="datasets"),
        st.Page(experiments.page, title="Experiments", url_path="experiments"),
        st.Page(prompts.page, title="Prompts", url_path="prompts"),
        st.Page(prices.page, title="Prices", url_path="prices"),
        st.Page(health.page, title="Health", url_path="health"),
        st.Page(settings.page, title="Settings", url_path="settings"),
    ]


def main(config: Config) -> None:
    st.set_page_config(page_title="Spanloom", layout="wide")
    st.html(STYLE)
    st.session_state["api_url"] = config.api_url
    listed = pages()

    def home() -> None:
        st.switch_page(listed[0], query_params=st.query_params.to_dict())

    # Streamlit serves the default page at / alone, so a real page in that place would lose its own address.
    page = st.navigation([st.Page(home, title="Spanloom", default=True, visibility="hidden"), *listed])
    token = st.context.cookies.get(config.cookie_name, "")
    try:
        client = config.client(token)
    except ApiError as error:
        data.fail(error)
    visitor = data.identify(client, token)
    with st.sidebar:
        if visitor.roles:
            _choose_project(list(visitor.roles))
        st.text(visitor.name + (f"\n{data.role().capitalize()}" if visitor.roles else ""))
        st.html(SIGN_OUT)
    if not visitor.roles:
        st.info("You have no role in any project. Ask an admin for one.")
    elif (asked := st.query_params.get("project")) not in visitor.roles:
        st.warning(f"You have no role in the project {plain(asked or '')}, or it does not exist. Choose another.")
    else:
        notices.label_demo()
        page.run()


def _choose_project(names: list[str]) -> None:
    """The URL always names the project, so that a shared link shows the same one to everybody."""

    def follow_choice() -> None:
        st.query_params["project"] = st.session_state["project_chooser"]
        url.put(trace=None, span=None, spans=None, after=None)  # these belong to the project that is being left

    remembered = st.session_state.get("chosen_project")
    asked = st.query_params.setdefault("project", remembered or next((n for n in FIRST if n in names), names[0]))
    st.session_state["project_chooser"] = asked if asked in names else None
    st.session_state["chosen_project"] = asked if asked in names else names[0]
    st.selectbox("Project", names, key="project_chooser", on_change=follow_choice)
