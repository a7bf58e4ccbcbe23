"""Assembles the definitions. A new subject is a module in defs/ and a line here."""

from functools import cache

import dagster as dg

from spanloom_core.settings import Settings
from spanloom_core.stores import Stores
from spanloom_orchestration.defs import analysts, evaluation, models, privacy


@cache
def platform_stores() -> Stores:
    return Stores(Settings())


def build_definitions(stores: Stores) -> dg.Definitions:
    return dg.Definitions.merge(
        models.definitions(stores.settings),
        evaluation.definitions(),
        analysts.definitions(stores.settings),
        privacy.definitions(),
        dg.Definitions(resources={"stores": stores, "io_manager": dg.mem_io_manager}, executor=dg.in_process_executor),
    )


@dg.definitions
def definitions() -> dg.Definitions:
    return build_definitions(platform_stores())
