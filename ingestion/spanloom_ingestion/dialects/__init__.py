"""What each instrumentation library's attributes mean: one module a dialect (see `registry`), and shared helpers."""
