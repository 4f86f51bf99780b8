"""The rig's captures and sorted parts, kept until the app has acknowledged them."""

from pathlib import Path

from labeltool.errors import RigError
from labeltool.line_records import Part
from labeltool.records import Capture, Record
from labeltool.store.database import Database
from labeltool.store.schema import Editor, Schema

MAX_BYTES = 2 * 10**9
FULL = "The rig's outbox is full. Open the app, so that it can collect the results."


def captures(db: Editor) -> None:
    db.execute("CREATE TABLE captures (uid TEXT NOT NULL UNIQUE, capture TEXT NOT NULL, photo BLOB NOT NULL)")


def parts(db: Editor) -> None:
    db.executescript("""
        CREATE TABLE parts (uid TEXT NOT NULL UNIQUE, on_belt INTEGER NOT NULL, part TEXT NOT NULL, preview BLOB);
        CREATE INDEX parts_by_place ON parts (on_belt);
        CREATE TABLE views (
            uid TEXT NOT NULL REFERENCES parts (uid) ON DELETE CASCADE,
            view INTEGER NOT NULL,
            photo BLOB NOT NULL,
            PRIMARY KEY (uid, view)
        );
        CREATE TABLE notes (name TEXT PRIMARY KEY, note TEXT NOT NULL);
    """)


class Outbox:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._db = Database(folder / "outbox.db", Schema("outbox", (captures, parts)))
        self.writing = self._db.writing

    def check_room(self) -> None:
        """Nothing is ever dropped to make room."""
        used = self._db.value(
            """SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        )
        if used > MAX_BYTES:
            raise RigError(FULL)

    def add(self, capture: Capture, photo: bytes) -> None:
        self._db.run("INSERT INTO captures VALUES (?, ?, ?)", [capture.uid, capture.model_dump_json(), photo])

    def waiting(self) -> list[Capture]:
        """Oldest first."""
        return [
            Capture.model_validate_json(row) for row in self._db.column("SELECT capture FROM captures ORDER BY rowid")
        ]

    def count(self) -> int:
        return self._db.value("SELECT count(*) FROM captures")

    def photo(self, uid: str) -> bytes | None:
        return self._db.value("SELECT photo FROM captures WHERE uid = ?", [uid])

    def remove(self, uid: str) -> None:
        self._db.run("DELETE FROM captures WHERE uid = ?", [uid])

    def hold_part(self, part: Part) -> None:
        """Say what is to be reported of a part on the belt, should the rig get no further with it."""
        self._db.run(
            "INSERT INTO parts VALUES (?, 1, ?, NULL) ON CONFLICT DO UPDATE SET part = excluded.part",
            [part.uid, part.model_dump_json()],
        )

    def add_view(self, part: Part, view: int, photo: bytes) -> None:
        self._db.run("INSERT INTO views VALUES (?, ?, ?)", [part.uid, view, photo])

    def add_preview(self, part: Part, jpeg: bytes) -> None:
        self._db.run("UPDATE parts SET preview = ? WHERE uid = ?", [jpeg, part.uid])

    def drop_views(self, part: Part) -> None:
        self._db.run("DELETE FROM views WHERE uid = ?", [part.uid])

    def release_parts(self) -> None:
        """What was last said of them is now final, and the app may collect it."""
        self._db.run("UPDATE parts SET on_belt = 0 WHERE on_belt = 1")

    def count_parts(self) -> int:
        return self._db.value("SELECT count(*) FROM parts WHERE on_belt = 0")

    def oldest_parts(self, count: int) -> list[tuple[Part, int, bytes | None]]:
        """Each with its number of views, and its preview."""
        rows = self._db.rows(
            """SELECT part, (SELECT count(*) FROM views WHERE uid = parts.uid) AS views, preview
               FROM parts WHERE on_belt = 0 ORDER BY rowid LIMIT ?""",
            [count],
        )
        return [(Part.model_validate_json(row["part"]), row["views"], row["preview"]) for row in rows]

    def view(self, uid: str, place: int) -> bytes | None:
        return self._db.value("SELECT photo FROM views WHERE uid = ? ORDER BY view LIMIT 1 OFFSET ?", [uid, place])

    def remove_part(self, uid: str) -> None:
        self._db.run("DELETE FROM parts WHERE uid = ? AND on_belt = 0", [uid])

    def note(self, name: str) -> str | None:
        return self._db.value("SELECT note FROM notes WHERE name = ?", [name])

    def set_note(self, name: str, note: Record) -> None:
        """What the rig must remember. It is kept here so that it can change in one transaction with a part."""
        self._db.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", [name, note.model_dump_json()])
