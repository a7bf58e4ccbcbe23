"""From normalised spans to the stores. The endpoint calls it, or a Kafka worker does."""
