"""Chooses the traces that judges grade, each with a known probability."""
