"""The Streamlit interface: navigation, the deck and its routes, and widgets."""
