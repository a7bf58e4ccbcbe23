"""`spanloom refresh`."""

from __future__ import annotations

from typing import Annotated

import typer

from spanloom_cli.options import DataDir, open_stores


def refresh(
    data_dir: DataDir = None,
    full: Annotated[bool, typer.Option("--full", help="Work everything out again from the stored spans.")] = False,
) -> None:
    """Bring the models up to date with everything received so far, and apply retention."""
    from spanloom_core.modelling import run_models
    from spanloom_ingestion.privacy.maintenance import maintain

    stores = open_stores(data_dir)
    settings = stores.settings
    if settings.kafka_brokers:
        from spanloom_ingestion.kafka.topics import wait_for_workers

        if not wait_for_workers(settings, seconds=60):
            typer.echo("The workers are behind: spans that are still in Kafka are left for the next run.", err=True)
    run_models(settings, full_refresh=full)
    maintain(stores)
    typer.echo("The models are up to date.")
