"""A seeded workload of 40 apps (chat, RAG and agents): three spans a trace, and 6 KB of text a model call."""
