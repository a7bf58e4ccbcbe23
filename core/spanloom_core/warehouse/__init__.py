"""ClickHouse, embedded or remote, behind one URL."""
