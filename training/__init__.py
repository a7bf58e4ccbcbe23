"""Scripts that train the name model. See README.md."""
