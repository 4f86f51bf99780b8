"""Accounts and sign-ins."""

from sqlite_utils import Database


def accounts(db: Database) -> None:
    db.executescript("")
