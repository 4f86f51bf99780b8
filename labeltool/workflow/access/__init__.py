"""Accounts, passwords, signing in, and serving a network."""
