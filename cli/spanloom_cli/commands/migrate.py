"""`spanloom migrate`."""

from __future__ import annotations

import typer

from spanloom_cli.options import DataDir, load_settings


def migrate(data_dir: DataDir = None) -> None:
    """Create or upgrade tables, prices and models, for roles that run alone. `up` does this by itself."""
    from spanloom_cli.installation import migrate_installation
    from spanloom_core.control.database import reachable
    from spanloom_core.stores import Stores

    stores = Stores(load_settings(data_dir))
    stores.warehouse.rows("SELECT 1")  # fail now, before a mistyped folder is created
    if stores.settings.database_url:
        stores.settings.require_secret()
    with reachable():
        migrate_installation(stores)
    typer.echo("Tables, prices and models are up to date.")
