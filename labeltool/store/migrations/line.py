"""What the sorting line reports."""

from sqlite_utils import Database


def parts_and_alarms(db: Database) -> None:
    db.executescript("")
