"""The GraphQL schema, one module a subject."""
