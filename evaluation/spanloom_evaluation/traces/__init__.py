"""Turns stored traces into what checks and judges are shown."""

from spanloom_evaluation.traces.reader import read_interactions

__all__ = ["read_interactions"]
