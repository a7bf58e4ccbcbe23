"""Serves the dashboard: Streamlit, behind the gate and beside the routes that sign in."""

from __future__ import annotations

import streamlit as st
import uvicorn
from starlette.middleware import Middleware
from streamlit.web.bootstrap import load_config_options

from spanloom_dashboard.colours import ACCENT, ACCENT_ON_DARK
from spanloom_dashboard.config import Config
from spanloom_dashboard.gate import Gate
from spanloom_dashboard.main import main
from spanloom_dashboard.sign_in import SignIn

OPTIONS = {
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.maxUploadSize": 8,  # megabytes
    "browser.gatherUsageStats": False,
    "global.developmentMode": False,
    "client.toolbarMode": "viewer",  # light and dark, but no deploy button
    "client.disableDataExport": True,  # a table's own download would leave no audit record
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "theme.baseFontSize": 15,
    "theme.light.primaryColor": ACCENT,
    "theme.dark.primaryColor": ACCENT_ON_DARK,
}


def serve_dashboard(config: Config) -> None:
    def entry() -> None:
        main(config)

    own = {"server.cookieSecret": config.cookie_secret, "server.corsAllowedOrigins": [config.url]}
    load_config_options(OPTIONS | own)
    app = st.App(entry, routes=SignIn(config).routes(), middleware=[Middleware(Gate, config)])
    # Not `app.run`, which asks a web service for this machine's address. An access log would hold links' tokens.
    uvicorn.run(app, host=config.host, port=config.port, log_config=None, access_log=False, timeout_graceful_shutdown=2)
