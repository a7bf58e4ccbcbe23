"""Backups of the embedded mode."""
