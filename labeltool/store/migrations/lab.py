"""A lab's day: read timers, lots and controls."""

from sqlite_utils import Database


def specimens_lots_and_controls(db: Database) -> None:
    db.executescript("")
