"""The OTLP endpoint, over HTTP and gRPC."""
