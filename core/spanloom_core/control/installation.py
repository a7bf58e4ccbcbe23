"""Facts about this installation that are settled once."""

from __future__ import annotations

from sqlalchemy import Engine, select

from spanloom_core.control.database import insert_missing
from spanloom_core.control.tables import installation
from spanloom_core.errors import SpanloomError
from spanloom_core.settings import Settings


def remember(control: Engine, name: str, value: str) -> str:
    """The first value that was ever given for `name`."""
    with control.begin() as connection:
        insert_missing(connection, installation, {"name": name, "value": value})
        return str(connection.scalar(select(installation.c.value).filter_by(name=name)))


def check_secret(control: Engine, settings: Settings) -> None:
    """With another secret, users would hash differently and erasure would miss them."""
    fingerprint = settings.derive_key("fingerprint").hex()
    if remember(control, "secret_fingerprint", fingerprint) != fingerprint:
        raise SpanloomError(
            "This database was set up with another secret. Give every role the same SPANLOOM_SECRET_KEY; if none was "
            "set at first, it is in the file secret.key of the first data folder."
        )
