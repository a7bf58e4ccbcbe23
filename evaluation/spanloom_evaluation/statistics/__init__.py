"""Intervals and agreement, on arrays. Nothing here reads a store."""
