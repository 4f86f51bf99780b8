"""One SQLite file, shared safely by threads and processes."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlite_utils

from labeltool.errors import LabeltoolError, StoreError

LOCK_WAIT_S = 30

Row = dict[str, Any]
Parameters = Sequence[Any] | dict[str, Any]


class DamagedError(StoreError):
    """The file itself is broken, so asking again will not help."""


class Database:
    """Each thread gets a connection of its own. A commit is on the disk when it returns."""

    def __init__(self, path: Path, migrations: sqlite_utils.Migrations) -> None:
        self.path = path
        self._local = threading.local()
        with _plain_errors(self.path):
            self._migrate(migrations)

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        with _plain_errors(self.path):
            return list(self._db.query(sql, parameters))

    def tuples(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        with _plain_errors(self.path):
            return self._db.execute(sql, parameters).fetchall()

    def row(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(self.rows(sql, parameters)), None)

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.tuples(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        return next(iter(self.column(sql, parameters)), None)

    def run(self, sql: str, parameters: Parameters = ()) -> int:
        """Run one statement that writes. For an insert, return the new row's id."""
        with _plain_errors(self.path):
            return self._db.execute(sql, parameters).lastrowid or 0

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that waits for the write lock at its start: SQLite would not wait for it after a read."""
        with _plain_errors(self.path):
            if self._db.conn.in_transaction:
                with self._db.atomic():
                    yield
            else:
                self._db.execute("BEGIN IMMEDIATE")
                with self._db.conn:
                    yield

    def close(self) -> None:
        """This thread's connection. Windows cannot move or delete a file that is open."""
        self._db.close()
        del self._local.db

    @property
    def _db(self) -> sqlite_utils.Database:
        if not hasattr(self._local, "db"):
            connection = sqlite3.connect(self.path, timeout=LOCK_WAIT_S, check_same_thread=False)
            db = sqlite_utils.Database(connection, execute_plugins=False)
            # A connection refers to itself, so its files would stay open long after its thread had ended.
            weakref.finalize(db, connection.close).atexit = False
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")
            self._local.db = db
        return self._local.db

    def _migrate(self, migrations: sqlite_utils.Migrations) -> None:
        known = {migration.name for migration in migrations.pending(sqlite_utils.Database(memory=True))}
        if any(migration.name not in known for migration in migrations.applied(self._db)):
            raise LabeltoolError(f"{self.path} was written by a newer labeltool. Upgrade labeltool to open it.")
        if migrations.pending(self._db):
            with self.writing():
                migrations.apply(self._db)


def snapshot(source: Path, target: Path) -> None:
    """Copy a database as it is at one moment. In WAL mode, nobody who writes meanwhile has to wait."""
    with (
        _plain_errors(source),
        closing(sqlite3.connect(source, timeout=LOCK_WAIT_S)) as live,
        closing(sqlite3.connect(target)) as copy,
    ):
        live.backup(copy)


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except sqlite3.OperationalError as error:
        raise StoreError(
            f"Cannot use {path}: {error}. Check that the disk has room and the folder can be written to."
        ) from error
    except sqlite3.DatabaseError as error:
        raise DamagedError(f"{path} is damaged: {error}. Restore the latest backup into a new folder.") from error
