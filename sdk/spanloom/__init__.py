"""What applications import. It depends on none of the server's packages."""

from spanloom._context import context
from spanloom.client import Client
from spanloom.client_errors import (
    ApiError,
    ForbiddenError,
    InvalidInputError,
    QueryTimeoutError,
    UnauthenticatedError,
    UnavailableError,
)

__all__ = [
    "ApiError",
    "Client",
    "ForbiddenError",
    "InvalidInputError",
    "QueryTimeoutError",
    "UnauthenticatedError",
    "UnavailableError",
    "context",
]
