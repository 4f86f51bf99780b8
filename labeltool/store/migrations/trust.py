"""What lets people trust the record: the audit log, reviews and gated pushes."""

from sqlite_utils import Database


def audit_and_referrals(db: Database) -> None:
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


def reviews_and_gates(db: Database) -> None:
    db.executescript("")
