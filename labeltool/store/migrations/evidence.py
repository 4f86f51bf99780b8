"""What the gate needs to know of how each label came about."""

from labeltool.store.schema import Editor


def turns_in_the_queue(db: Editor) -> None:
    """A model chose what was labelled on the Label page. That no longer matters once all before it have labels."""
    db.executescript("""
        ALTER TABLE specimens ADD COLUMN turn TEXT CHECK (turn IN ('drawn', 'picked'));
        CREATE INDEX specimens_that_were_picked ON specimens (draw) WHERE turn = 'picked';

        UPDATE specimens SET turn = iif(
            draw > (
                SELECT min(draw) FROM specimens WHERE label_id IS NULL AND split = 'train' AND superseded_by IS NULL
            ), 'picked', 'drawn'
        ) WHERE split = 'train' AND id IN (SELECT specimen_id FROM standing_labels WHERE source = 'label');

        INSERT INTO settings SELECT 'first to pass', version FROM pushes WHERE way = 'passed' ORDER BY id LIMIT 1;
    """)


def blind_captures(db: Editor) -> None:
    """The rig's verdict on one is withheld, just as on a test specimen."""
    db.executescript("""
        ALTER TABLE specimens ADD COLUMN blind INTEGER NOT NULL DEFAULT 0;

        DROP VIEW current_results;
        CREATE VIEW current_results AS
        SELECT specimens.id,
               coalesce(specimens.name, iif(
                   (split = 'test' OR blind) AND label_id IS NULL,
                   'Photo ' || photos.id,
                   substr(photos.name, length(rtrim(photos.name, replace(photos.name, '/', ''))) + 1)
               )) AS title,
               coalesce(json_extract(latest.capture, '$.captured_at'), photos.added_at) AS at,
               CASE WHEN label_id IS NOT NULL OR (split = 'test' OR blind) THEN labels.verdict
                    WHEN latest.sorted_to = 'review' THEN 'unsure'
                    WHEN latest.sorted_to != 'good' THEN 'abnormal'
                    ELSE json_extract(worst.capture, '$.reading.verdict') END AS verdict,
               CASE WHEN labels.source = 'review' THEN 'reviewed'
                    WHEN labels.source = 'import' THEN 'imported'
                    WHEN label_id IS NOT NULL THEN 'confirmed'
                    WHEN (split = 'test' OR blind) THEN 'withheld' ELSE 'unconfirmed' END AS standing,
               coalesce(labels.verdict != 'unreadable', 0) AS resolved,
               labels.person, latest.operator, latest.lot_id, latest.timing, latest.sorted_to,
               json_extract(worst.capture, '$.reading.version') AS version
        FROM specimens
        JOIN photos ON photos.id = (SELECT min(id) FROM photos WHERE specimen_id = specimens.id)
        LEFT JOIN labels ON labels.id = label_id
        LEFT JOIN captures AS latest ON latest.rowid = (
            SELECT max(captures.rowid) FROM captures JOIN photos ON photos.id = photo_id
            WHERE specimen_id = specimens.id
        )
        LEFT JOIN captures AS worst ON worst.rowid = (
            SELECT captures.rowid FROM captures JOIN photos ON photos.id = photo_id WHERE specimen_id = specimens.id
            ORDER BY CASE json_extract(capture, '$.reading.verdict')
                     WHEN 'abnormal' THEN 0 WHEN 'unsure' THEN 1 WHEN 'normal' THEN 3 ELSE 2 END, captures.rowid DESC
        )
        WHERE superseded_by IS NULL;
    """)


def photos_used_as_standards(db: Editor) -> None:
    db.execute("CREATE TABLE standards (sha256 TEXT PRIMARY KEY) WITHOUT ROWID")
