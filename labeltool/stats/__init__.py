"""Statistics that are shown to people."""
