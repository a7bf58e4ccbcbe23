from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING

from spanloom_core.errors import InvalidInputError, SpanloomError

if TYPE_CHECKING:
    from typer import Typer


def main() -> None:
    try:
        _app(sys.argv[1] if sys.argv[1:] else "--help")(prog_name="spanloom")
    except SpanloomError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInputError) else 1)


def _app(command: str) -> Typer:
    if not all(map(find_spec, ("typer", "msgspec", "numpy"))):
        raise InvalidInputError("Only the SDK is installed. Install spanloom[server], or spanloom[eval] for the gate.")
    from spanloom_cli.client_app import CLIENT_COMMANDS, client_app

    has_server = find_spec("chdb") is not None
    if command in CLIENT_COMMANDS or (command == "--help" and not has_server):
        return client_app()
    if not has_server:
        raise InvalidInputError(f"Without spanloom[server], the commands are: {', '.join(CLIENT_COMMANDS)}.")
    from spanloom_cli.app import app

    return app


if __name__ == "__main__":
    main()
