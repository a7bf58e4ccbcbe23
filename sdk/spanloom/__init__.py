"""What applications import. It depends on none of the server's packages."""
