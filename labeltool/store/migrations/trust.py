"""What lets people trust the record: the audit log, reviews and gated pushes."""

from labeltool.store.schema import Editor


def audit_and_referrals(db: Editor) -> None:
    db.executescript("""
        CREATE TABLE audit (
            id INTEGER PRIMARY KEY,
            at TEXT NOT NULL,
            person TEXT NOT NULL,
            action TEXT NOT NULL,
            detail TEXT NOT NULL
        );
        CREATE TRIGGER audit_is_never_updated BEFORE UPDATE ON audit
        BEGIN SELECT RAISE(ABORT, 'the audit log is never changed'); END;
        CREATE TRIGGER audit_is_never_deleted BEFORE DELETE ON audit
        BEGIN SELECT RAISE(ABORT, 'the audit log is never changed'); END;

        CREATE TABLE referrals (
            photo_id INTEGER NOT NULL REFERENCES photos,
            page TEXT NOT NULL CHECK (page IN ('label', 'review')),
            why TEXT NOT NULL,
            PRIMARY KEY (page, photo_id)
        );

        ALTER TABLE specimens ADD COLUMN superseded_by INTEGER REFERENCES specimens;
    """)


def reviews_and_gates(db: Editor) -> None:
    db.executescript("""
        ALTER TABLE labels ADD COLUMN reason TEXT;
        ALTER TABLE labels ADD COLUMN shown_verdict TEXT;
        ALTER TABLE labels ADD COLUMN explanation TEXT CHECK (explanation IN ('right', 'wrong'));
        CREATE INDEX labels_by_reviewers ON labels (photo_id) WHERE source = 'review';
        CREATE INDEX labels_of_second_people ON labels (id) WHERE source = 'second';
        CREATE TABLE opinions_wanted (specimen_id INTEGER PRIMARY KEY, first_person TEXT NOT NULL);
        CREATE TABLE opinions_barred (specimen_id INTEGER, person TEXT, PRIMARY KEY (person, specimen_id));

        CREATE TABLE held_out (
            version TEXT NOT NULL REFERENCES versions (name),
            photo_id INTEGER NOT NULL REFERENCES photos,
            verdict TEXT NOT NULL,
            score REAL NOT NULL,
            PRIMARY KEY (version, photo_id)
        ) WITHOUT ROWID;
        CREATE TABLE findings (
            version TEXT NOT NULL,
            specimen_id INTEGER NOT NULL,
            verdict TEXT NOT NULL,
            score REAL NOT NULL,
            held_out INTEGER NOT NULL,
            doubt REAL NOT NULL,
            concerns TEXT NOT NULL,
            rank INTEGER,
            PRIMARY KEY (version, specimen_id)
        ) WITHOUT ROWID;
        CREATE INDEX findings_in_order ON findings (version, rank, doubt DESC);
        CREATE TABLE map_checks (
            version TEXT NOT NULL,
            photo_id INTEGER NOT NULL REFERENCES photos,
            empty INTEGER NOT NULL,
            off_target INTEGER NOT NULL,
            fall REAL NOT NULL,
            random_fall REAL NOT NULL,
            PRIMARY KEY (version, photo_id)
        ) WITHOUT ROWID;
        CREATE TABLE reports (
            version TEXT NOT NULL,
            kind TEXT NOT NULL,
            report TEXT NOT NULL,
            PRIMARY KEY (version, kind)
        );

        -- Made again without its foreign key, so that a rollback can name the chart alone.
        ALTER TABLE pushes RENAME TO plain_pushes;
        CREATE TABLE pushes (
            id INTEGER PRIMARY KEY,
            version TEXT NOT NULL,
            person TEXT NOT NULL,
            created_at TEXT NOT NULL,
            way TEXT NOT NULL DEFAULT 'ungated',
            trial INTEGER NOT NULL DEFAULT 0,
            reason TEXT NOT NULL DEFAULT '',
            gate TEXT NOT NULL DEFAULT ''
        );
        INSERT INTO pushes (id, version, person, created_at) SELECT * FROM plain_pushes;
        DROP TABLE plain_pushes;
    """)
