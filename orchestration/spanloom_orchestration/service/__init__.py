"""Runs Dagster's daemon and UI in one process, and each run in a child.

Dagster's own commands need three processes for that, each with Dagster loaded, and leave runs behind when they are
killed. So this package, and no other, uses Dagster's inner modules; pyproject.toml pins its minor version.
"""
