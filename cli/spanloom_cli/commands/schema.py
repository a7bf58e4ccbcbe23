"""`spanloom schema`."""

from __future__ import annotations


def schema() -> None:
    """Print the GraphQL schema."""
    from spanloom_api.graphql.schema import build_schema

    print(build_schema())
