"""What photos need on their way in and out."""

from labeltool.store.schema import Editor


def copies_and_watched_files(db: Editor) -> None:
    db.executescript("""
        CREATE TABLE exported_copies (sha256 TEXT PRIMARY KEY, photo_id INTEGER NOT NULL REFERENCES photos);

        CREATE TABLE watched_files (path TEXT PRIMARY KEY, state TEXT NOT NULL, problem TEXT, at TEXT NOT NULL);
        CREATE INDEX watched_files_by_time ON watched_files (at);
    """)
