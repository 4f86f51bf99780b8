"""The rig's captures, kept until the app has acknowledged them."""

from pathlib import Path

from sqlite_utils import Database as Schema
from sqlite_utils import Migrations

from labeltool.records import Capture
from labeltool.store.database import Database

migrations = Migrations("outbox")


@migrations()
def captures(db: Schema) -> None:
    db.execute("CREATE TABLE captures (uid TEXT NOT NULL UNIQUE, capture TEXT NOT NULL, photo BLOB NOT NULL)")


class Outbox:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._db = Database(folder / "outbox.db", migrations)

    def add(self, capture: Capture, photo: bytes) -> None:
        self._db.run("INSERT INTO captures VALUES (?, ?, ?)", [capture.uid, capture.model_dump_json(), photo])

    def waiting(self) -> list[Capture]:
        """Oldest first."""
        return [
            Capture.model_validate_json(row) for row in self._db.column("SELECT capture FROM captures ORDER BY rowid")
        ]

    def photo(self, uid: str) -> bytes | None:
        return self._db.value("SELECT photo FROM captures WHERE uid = ?", [uid])

    def remove(self, uid: str) -> None:
        self._db.run("DELETE FROM captures WHERE uid = ?", [uid])
