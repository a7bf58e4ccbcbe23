"""One module a command. Each imports what is slow inside its function, so that the others start quickly."""
