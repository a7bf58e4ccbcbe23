"""The commands that need only `spanloom[eval]`. They start without importing the others."""

from __future__ import annotations

import typer

from spanloom_cli.commands.experiments import experiments
from spanloom_cli.commands.gate import gate

CLIENT_COMMANDS = ("gate", "experiments")


def client_app() -> typer.Typer:
    app = typer.Typer(
        help="Self-hosted observability and evaluation for LLM applications.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they print local variables, which may hold text or keys
        rich_markup_mode=None,
    )
    app.command()(gate)
    app.add_typer(experiments, name="experiments")
    return app
