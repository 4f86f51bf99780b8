"""Run the sorting line, collect its parts, and watch their sizes."""
