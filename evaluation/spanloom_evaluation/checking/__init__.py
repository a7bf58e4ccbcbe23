"""Runs the checks on all stored traffic."""
