"""What the sorting line reports."""

from labeltool.store.schema import Editor


def parts_and_alarms(db: Editor) -> None:
    db.executescript("""
        CREATE TABLE parts (id INTEGER PRIMARY KEY, uid TEXT NOT NULL UNIQUE, bin TEXT NOT NULL, part TEXT NOT NULL);
        CREATE INDEX parts_by_bin ON parts (bin);

        CREATE TABLE part_photos (
            part_id INTEGER NOT NULL REFERENCES parts,
            view INTEGER NOT NULL,
            photo_id INTEGER NOT NULL REFERENCES photos,
            PRIMARY KEY (part_id, view)
        );
        CREATE TABLE part_previews (part_id INTEGER PRIMARY KEY REFERENCES parts, jpeg BLOB NOT NULL);

        CREATE TABLE part_tallies (
            day TEXT NOT NULL,
            bin TEXT NOT NULL,
            parts INTEGER NOT NULL,
            photo_bytes INTEGER NOT NULL,
            PRIMARY KEY (bin, day)
        );
    """)
