"""One module or package a page. Not named `pages`, which Streamlit would load on its own."""
