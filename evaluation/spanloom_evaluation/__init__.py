"""Checks, judges, sampling, statistics and the gate, as plain functions."""
