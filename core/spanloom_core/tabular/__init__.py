"""Reads tables as people save them from a spreadsheet or type them."""
