"""From an Authorization header to the person or key behind it."""

from __future__ import annotations

import base64

from spanloom_core.access import Principal
from spanloom_core.control.keys import find_key
from spanloom_core.errors import SpanloomError
from spanloom_core.stores import Stores


class UnauthenticatedError(SpanloomError):
    def __init__(self) -> None:
        super().__init__("Send a valid key, as `Authorization: Bearer KEY`.")


def authenticate(stores: Stores, authorization: str) -> Principal:
    key = find_key(stores.control, _secret(authorization))
    if key is None:
        raise UnauthenticatedError
    return key.principal


def _secret(authorization: str) -> str:
    scheme, _, value = authorization.strip().partition(" ")
    match scheme.lower():
        case "bearer":
            return value.strip()
        case "basic":  # Langfuse's SDK sends public:secret, and the key goes in as its secret
            try:
                return base64.b64decode(value).decode().partition(":")[2]
            except ValueError:
                raise UnauthenticatedError from None
    raise UnauthenticatedError
