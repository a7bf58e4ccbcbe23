"""Applies the numbered SQL files in migrations/.

Every statement can run twice, so a run that was killed, or two that start together, need no lock.
"""

from __future__ import annotations

import re
from pathlib import Path

from spanloom_core.warehouse.client import Warehouse

MIGRATIONS = Path(__file__).with_name("migrations")
LEDGER = """
    CREATE TABLE IF NOT EXISTS bronze.migrations (name String, applied_at DateTime('UTC') DEFAULT now())
    ENGINE = ReplacingMergeTree ORDER BY name
"""


def migrate(warehouse: Warehouse) -> None:
    for database in ("bronze", "silver", "gold"):
        warehouse.command(f"CREATE DATABASE IF NOT EXISTS {database}")
    warehouse.command(LEDGER)
    applied = {row["name"] for row in warehouse.rows("SELECT name FROM bronze.migrations")}
    for path in sorted(MIGRATIONS.glob("*.sql")):
        if path.stem not in applied:
            for statement in statements(path.read_text(encoding="utf-8")):
                warehouse.command(statement)
            warehouse.command("INSERT INTO bronze.migrations (name) SELECT {name:String}", {"name": path.stem})


def statements(script: str) -> list[str]:
    """A semicolon at the end of a line ends a statement."""
    uncommented = re.sub(r"(?m)^\s*--.*$", "", script)
    return [statement.strip() for statement in re.split(r"(?m);$", uncommented) if statement.strip()]
