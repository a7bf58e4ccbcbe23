"""From a finished span to the platform. Only `init` loads it, as it needs protobuf and the OpenTelemetry SDK."""
