"""What the pages ask the API. Nothing here draws."""
