from __future__ import annotations

import sys
from importlib.util import find_spec

from spanloom_core.errors import InvalidInputError, SpanloomError


def main() -> None:
    if find_spec("chdb") is None:
        sys.exit("The platform is not installed, only its SDK. Install the extra: spanloom[server].")
    from spanloom_cli.app import app

    try:
        app(prog_name="spanloom")
    except SpanloomError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInputError) else 1)


if __name__ == "__main__":
    main()
