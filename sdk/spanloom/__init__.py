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
from spanloom.datasets import Dataset, DatasetChange, DatasetItem, Datasets
from spanloom.prompts import MissingVariableError, Prompt, Prompts, PromptUnavailableError, get_prompt

__all__ = [
    "ApiError",
    "Client",
    "Dataset",
    "DatasetChange",
    "DatasetItem",
    "Datasets",
    "ForbiddenError",
    "InvalidInputError",
    "MissingVariableError",
    "Prompt",
    "PromptUnavailableError",
    "Prompts",
    "QueryTimeoutError",
    "UnauthenticatedError",
    "UnavailableError",
    "context",
    "get_prompt",
]
