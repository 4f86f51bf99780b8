"""Accounts and sign-ins."""

from labeltool.store.schema import Editor


def accounts(db: Editor) -> None:
    db.executescript("""
        CREATE TABLE accounts (
            key TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            role INTEGER NOT NULL CHECK (role IN (1, 2, 3)),
            enabled INTEGER NOT NULL DEFAULT 1,
            password_hash TEXT NOT NULL,
            signed_in_at TEXT
        );

        CREATE TABLE sessions (
            token_hash TEXT PRIMARY KEY,
            account TEXT NOT NULL REFERENCES accounts,
            idle_at REAL NOT NULL,
            ends_at REAL NOT NULL
        );

        CREATE TABLE guesses (source TEXT PRIMARY KEY, count INTEGER NOT NULL, last_at REAL NOT NULL);
    """)
