"""One module a subject, each with its own `Definitions`. The work itself is done by plain functions elsewhere."""
