"""What real, wet pads need."""

from labeltool.store.schema import Editor


def measured_values(db: Editor) -> None:
    db.execute("ALTER TABLE labels ADD COLUMN measured TEXT NOT NULL DEFAULT '{}'")
    # A value that is changed or cleared is a correction. One that is only added is not.
    db.execute("""
        CREATE TRIGGER changed_values_are_audited AFTER INSERT ON labels
        WHEN new.action = 'verdict' AND new.source != 'second' BEGIN
            INSERT INTO audit (at, person, action, detail)
            SELECT new.created_at, new.person, 'corrected a value',
                   coalesce(specimens.name, 'Photo ' || photos.id) || ' had ' || was.key || ' ' || was.value
                       || ' by ' || earlier.person || ', now '
                       || coalesce((SELECT value FROM json_each(new.measured) WHERE key = was.key), 'none')
            FROM photos JOIN specimens ON specimens.id = photos.specimen_id
            JOIN labels AS earlier ON earlier.id = specimens.label_id, json_each(earlier.measured) AS was
            WHERE photos.id = new.photo_id
            AND was.value IS NOT (SELECT value FROM json_each(new.measured) WHERE key = was.key);
        END
    """)
