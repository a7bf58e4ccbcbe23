"""Measures judges against the labels that people give in annotation queues."""
