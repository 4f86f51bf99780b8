"""The schema of release 0.1."""

from labeltool.store.schema import Editor


def photos_and_labels(db: Editor) -> None:
    db.executescript("""
        CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
        CREATE TABLE profiles (id INTEGER PRIMARY KEY, profile TEXT NOT NULL, reference BLOB);

        CREATE TABLE specimens (
            id INTEGER PRIMARY KEY,
            name TEXT UNIQUE,
            group_name TEXT,
            split TEXT NOT NULL CHECK (split IN ('train', 'test')),
            family INTEGER NOT NULL,
            draw INTEGER NOT NULL,
            label_id INTEGER REFERENCES labels
        );
        CREATE INDEX specimens_by_family ON specimens (family);
        CREATE INDEX specimens_by_label ON specimens (label_id, split, draw);
        CREATE TRIGGER test_set_is_fixed BEFORE UPDATE OF split ON specimens
        WHEN old.split = 'train' AND new.split = 'test'
        BEGIN SELECT RAISE(ABORT, 'a specimen cannot join the test set after it has arrived'); END;

        CREATE TABLE links (key TEXT PRIMARY KEY, specimen_id INTEGER NOT NULL REFERENCES specimens);
        CREATE INDEX links_by_specimen ON links (specimen_id);

        CREATE TABLE photos (
            id INTEGER PRIMARY KEY,
            sha256 TEXT NOT NULL UNIQUE,
            suffix TEXT NOT NULL,
            name TEXT NOT NULL,
            width INTEGER NOT NULL,
            height INTEGER NOT NULL,
            specimen_id INTEGER NOT NULL REFERENCES specimens,
            added_at TEXT NOT NULL
        );
        CREATE INDEX photos_by_specimen ON photos (specimen_id);

        CREATE TABLE photo_names (
            base TEXT NOT NULL,
            name TEXT NOT NULL,
            photo_id INTEGER NOT NULL REFERENCES photos,
            PRIMARY KEY (base, name, photo_id)
        );

        CREATE TABLE labels (
            id INTEGER PRIMARY KEY,
            uid TEXT NOT NULL UNIQUE,
            photo_id INTEGER NOT NULL REFERENCES photos,
            person TEXT NOT NULL,
            source TEXT NOT NULL,
            action TEXT NOT NULL,
            verdict TEXT CHECK (verdict IN ('normal', 'abnormal', 'unreadable')),
            levels TEXT NOT NULL,
            shown_version TEXT,
            undoes TEXT REFERENCES labels (uid),
            created_at TEXT NOT NULL
        );
        CREATE INDEX labels_by_photo ON labels (photo_id);
        CREATE INDEX labels_by_undone ON labels (undoes) WHERE undoes IS NOT NULL;
        CREATE INDEX labels_that_ask ON labels (photo_id) WHERE action = 'reread';
        CREATE TRIGGER labels_are_never_updated BEFORE UPDATE ON labels
        BEGIN SELECT RAISE(ABORT, 'a label is never updated: add a new one'); END;
        CREATE TRIGGER labels_are_never_deleted BEFORE DELETE ON labels
        BEGIN SELECT RAISE(ABORT, 'a label is never deleted: add an undo'); END;
        -- REPLACE deletes the old row without running the trigger above.
        CREATE TRIGGER labels_are_never_replaced BEFORE INSERT ON labels
        WHEN EXISTS (SELECT 1 FROM labels WHERE id = new.id OR uid = new.uid)
        BEGIN SELECT RAISE(ABORT, 'a label is never replaced: add a new one'); END;

        CREATE VIEW standing_labels AS
        SELECT labels.*, photos.specimen_id FROM labels JOIN photos ON photos.id = labels.photo_id
        WHERE action != 'undo' AND NOT EXISTS (SELECT 1 FROM labels AS undo WHERE undo.undoes = labels.uid);
    """)


def models_and_the_rig(db: Editor) -> None:
    db.executescript("""
        CREATE TABLE versions (
            id INTEGER PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            digest TEXT NOT NULL,
            recipe TEXT NOT NULL,
            label_count INTEGER NOT NULL,
            created_at TEXT NOT NULL
        );

        CREATE TABLE pushes (
            id INTEGER PRIMARY KEY,
            version TEXT NOT NULL REFERENCES versions (name),
            person TEXT NOT NULL,
            created_at TEXT NOT NULL
        );

        CREATE TABLE readings (
            photo_id INTEGER NOT NULL REFERENCES photos,
            version TEXT NOT NULL,
            verdict TEXT NOT NULL,
            score REAL NOT NULL,
            reading TEXT NOT NULL,
            PRIMARY KEY (photo_id, version)
        );

        CREATE TABLE captures (
            uid TEXT PRIMARY KEY,
            photo_id INTEGER NOT NULL REFERENCES photos,
            capture TEXT NOT NULL
        );
        CREATE INDEX captures_by_photo ON captures (photo_id);

        CREATE TABLE jobs (
            id INTEGER PRIMARY KEY,
            kind TEXT NOT NULL,
            arguments TEXT NOT NULL,
            state TEXT NOT NULL DEFAULT 'waiting',
            done REAL NOT NULL DEFAULT 0,
            message TEXT NOT NULL DEFAULT ''
        );
        CREATE INDEX jobs_by_state ON jobs (state, kind);
        CREATE INDEX jobs_by_kind ON jobs (kind);
    """)


def marks_and_the_queue(db: Editor) -> None:
    db.executescript("""
        ALTER TABLE labels ADD COLUMN marks TEXT NOT NULL DEFAULT '[]';
        ALTER TABLE photos ADD COLUMN unseen INTEGER NOT NULL DEFAULT 0;
        CREATE TABLE queue (specimen_id INTEGER PRIMARY KEY, place INTEGER, reason TEXT, likeness INTEGER);
        CREATE TABLE holders (holder TEXT PRIMARY KEY, until REAL NOT NULL);
        CREATE TABLE claims (specimen_id INTEGER PRIMARY KEY, holder TEXT NOT NULL, until REAL NOT NULL);
    """)
