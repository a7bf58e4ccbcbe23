"""Kafka as the buffer between the endpoint and the pipeline."""
