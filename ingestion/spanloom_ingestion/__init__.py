"""From OTLP bytes to redacted text and slim rows."""
