"""What real, wet pads need."""

from labeltool.store.schema import Editor


def measured_values(db: Editor) -> None:
    db.execute("ALTER TABLE labels ADD COLUMN measured TEXT NOT NULL DEFAULT '{}'")
