"""A lab's day: read timers, lots and controls, and what makes its records quick to search."""

from labeltool.store.schema import Editor


def specimens_lots_and_controls(db: Editor) -> None:
    _lots_and_timers(db)
    _results(db)
    _corrections(db)


def _lots_and_timers(db: Editor) -> None:
    db.executescript("""
        CREATE TABLE lots (
            id INTEGER PRIMARY KEY,
            name TEXT NOT NULL COLLATE NOCASE,
            expires TEXT,
            chart TEXT,
            profile INTEGER NOT NULL REFERENCES profiles,
            is_open INTEGER NOT NULL DEFAULT 1
        );
        CREATE UNIQUE INDEX open_lots_by_name ON lots (name) WHERE is_open;

        ALTER TABLE captures ADD COLUMN operator TEXT;
        ALTER TABLE captures ADD COLUMN lot_id INTEGER REFERENCES lots;
        ALTER TABLE captures ADD COLUMN profile INTEGER REFERENCES profiles;
        ALTER TABLE captures ADD COLUMN wetted_at TEXT;
        ALTER TABLE captures ADD COLUMN timing TEXT CHECK (timing IN ('early', 'on time', 'late'));
        ALTER TABLE captures ADD COLUMN sorted_to TEXT;

        CREATE TABLE controls (
            id INTEGER PRIMARY KEY,
            uid TEXT NOT NULL UNIQUE,
            lot_id INTEGER NOT NULL REFERENCES lots,
            kind TEXT NOT NULL CHECK (kind IN ('normal', 'abnormal')),
            at TEXT NOT NULL,
            operator TEXT NOT NULL,
            fault TEXT,
            reading TEXT,
            sha256 TEXT NOT NULL,
            suffix TEXT NOT NULL
        );
        CREATE INDEX controls_by_lot ON controls (lot_id, kind);
        CREATE INDEX controls_by_time ON controls (at);

        CREATE TABLE overrides (
            id INTEGER PRIMARY KEY,
            lot_id INTEGER NOT NULL REFERENCES lots,
            at TEXT NOT NULL,
            person TEXT NOT NULL,
            reason TEXT NOT NULL
        );

        CREATE TABLE timers (name TEXT PRIMARY KEY COLLATE NOCASE, ticket TEXT NOT NULL);
        CREATE INDEX specimens_by_loose_name ON specimens (name COLLATE NOCASE);
        CREATE INDEX specimens_by_successor ON specimens (superseded_by) WHERE superseded_by IS NOT NULL;
    """)


def _results(db: Editor) -> None:
    """`results` is `current_results` written down, so that it can have indexes. Triggers keep the two the same.

    Nothing in it gives an unlabelled test specimen away: neither the model's verdict nor the name of its file.
    """
    db.executescript("""
        CREATE VIEW current_results AS
        SELECT specimens.id,
               coalesce(specimens.name, iif(
                   split = 'test' AND label_id IS NULL,
                   'Photo ' || photos.id,
                   substr(photos.name, length(rtrim(photos.name, replace(photos.name, '/', ''))) + 1)
               )) AS title,
               coalesce(json_extract(latest.capture, '$.captured_at'), photos.added_at) AS at,
               CASE WHEN label_id IS NOT NULL OR split = 'test' THEN labels.verdict
                    WHEN latest.sorted_to = 'review' THEN 'unsure'
                    WHEN latest.sorted_to != 'good' THEN 'abnormal'
                    ELSE json_extract(worst.capture, '$.reading.verdict') END AS verdict,
               CASE WHEN labels.source = 'review' THEN 'reviewed'
                    WHEN labels.source = 'import' THEN 'imported'
                    WHEN label_id IS NOT NULL THEN 'confirmed'
                    WHEN split = 'test' THEN 'withheld' ELSE 'unconfirmed' END AS standing,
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

        CREATE TABLE results (
            id INTEGER PRIMARY KEY,
            title TEXT NOT NULL COLLATE NOCASE,
            at TEXT NOT NULL,
            verdict TEXT,
            standing TEXT NOT NULL,
            resolved INTEGER NOT NULL,
            person TEXT,
            operator TEXT,
            lot_id INTEGER,
            timing TEXT,
            sorted_to TEXT,
            version TEXT
        );
        INSERT INTO results SELECT * FROM current_results;
        CREATE INDEX results_in_order ON results (resolved, at DESC);
        CREATE INDEX results_by_title ON results (title);
    """)
    for column in ("verdict", "person", "operator", "lot_id", "version"):
        db.execute(f"CREATE INDEX results_by_{column} ON results ({column}, resolved, at DESC)")
    changes = {
        "a_label": ("UPDATE OF name, split, label_id, superseded_by ON specimens", "new.id"),
        "a_merge": ("DELETE ON specimens", "old.id"),
        "a_photo": ("INSERT ON photos", "new.specimen_id"),
        "a_move": ("UPDATE OF specimen_id ON photos", "new.specimen_id"),
        "a_capture": ("INSERT ON captures", "(SELECT specimen_id FROM photos WHERE id = new.photo_id)"),
    }
    for name, (event, specimen) in changes.items():
        # Not REPLACE: in a trigger, the "OR IGNORE" of the statement that set it off would overrule that.
        db.execute(f"""CREATE TRIGGER results_follow_{name} AFTER {event} BEGIN
                           DELETE FROM results WHERE id = {specimen};
                           INSERT INTO results SELECT * FROM current_results WHERE id = {specimen};
                       END""")


def _corrections(db: Editor) -> None:
    """A label that changes or takes back an earlier one also goes in the audit log."""
    db.executescript("""
        CREATE VIEW corrections AS
        SELECT labels.id, labels.created_at AS at, labels.person,
               iif(labels.action = 'undo', 'undid a label', 'corrected a label') AS action,
               coalesce(specimens.name, 'Photo ' || photos.id) || ' was ' || earlier.verdict
                   || coalesce(' ' || nullif(earlier.levels, '{}'), '') || ' by ' || earlier.person
                   || coalesce(', now ' || labels.verdict, '') || coalesce(' ' || nullif(labels.levels, '{}'), '')
                   || coalesce('. Reason: ' || labels.reason, '') AS detail
        FROM labels JOIN photos ON photos.id = labels.photo_id JOIN specimens ON specimens.id = specimen_id
        JOIN labels AS earlier ON earlier.id = iif(
            labels.action = 'undo',
            (SELECT id FROM labels AS undone WHERE uid = labels.undoes AND verdict IS NOT NULL),
            (SELECT max(id) FROM standing_labels AS other
             WHERE specimen_id = specimens.id AND other.id < labels.id AND verdict IS NOT NULL AND source != 'second')
        )
        WHERE labels.source != 'second' AND (
            labels.action = 'undo' OR labels.verdict != earlier.verdict
            OR (labels.levels != earlier.levels AND '{}' NOT IN (labels.levels, earlier.levels))
        );

        INSERT INTO audit (at, person, action, detail) SELECT at, person, action, detail FROM corrections ORDER BY id;
        CREATE TRIGGER corrections_are_audited AFTER INSERT ON labels BEGIN
            INSERT INTO audit (at, person, action, detail)
            SELECT at, person, action, detail FROM corrections WHERE id = new.id;
        END;
        CREATE INDEX audit_by_time ON audit (at);
        CREATE INDEX audit_by_person ON audit (person, at);
        CREATE INDEX audit_by_action ON audit (action, at);
    """)
