"""The Streamlit dashboard. It reads and writes through GraphQL only."""
