"""What keeps pages quick in a year's workspace."""

from labeltool.store.schema import Editor


def verdicts_beside_specimens(db: Editor) -> None:
    db.executescript("""
        ALTER TABLE specimens ADD COLUMN label_verdict TEXT;
        UPDATE specimens SET label_verdict = (SELECT verdict FROM labels WHERE id = label_id);
        CREATE INDEX specimens_by_verdict ON specimens (split, label_verdict, label_id, superseded_by)
        WHERE superseded_by IS NULL;
    """)


def older_hashes_stay_comparable(db: Editor) -> None:
    """A new copy of a photo that is already here must get the hash that this one got."""
    db.execute("INSERT INTO settings SELECT 'hash every pixel', 'yes' FROM photos LIMIT 1")
