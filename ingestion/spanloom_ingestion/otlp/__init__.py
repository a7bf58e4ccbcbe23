"""Reads OTLP export requests, in protobuf or JSON, into the span model."""

from spanloom_ingestion.otlp.codec import Encoding, Signal, UndecodableError
from spanloom_ingestion.otlp.reader import Reading, read_request

__all__ = ["Encoding", "Reading", "Signal", "UndecodableError", "read_request"]
