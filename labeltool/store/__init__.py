"""The workspace folder and its SQLite file."""
