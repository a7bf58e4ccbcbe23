"""The OTLP endpoints and the GraphQL schema."""
