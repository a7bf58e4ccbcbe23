"""Synthetic traffic that shows what the platform does. Every person, company and event in it is invented."""
