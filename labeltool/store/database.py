"""One SQLite file, shared safely by threads and processes."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from labeltool.errors import StoreError, without_draft
from labeltool.store.schema import Schema

LOCK_WAIT_S = 30

Row = dict[str, Any]
Parameters = Sequence[Any] | dict[str, Any]


class DamagedError(StoreError):
    """The file itself is broken, so asking again will not help."""


class _Link:
    """A connection refers to itself, so without this owner its files would stay open long after its thread's end."""

    def __init__(self, path: Path) -> None:
        self.connection = sqlite3.connect(path, LOCK_WAIT_S, isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self.connection.close).atexit = False
        self.connection.executescript("""
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
            PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8000;
        """)


class Database:
    """Each thread gets a connection of its own. A commit is on the disk when it returns."""

    def __init__(self, path: Path, schema: Schema) -> None:
        self.path = path
        self._local = threading.local()
        with _plain_errors(path):
            if schema.is_behind(self._connection, path):
                with self.writing():
                    schema.apply(self._connection)

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        with _plain_errors(self.path):
            cursor = self._connection.execute(sql, parameters)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor]

    def tuples(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        with _plain_errors(self.path):
            return self._connection.execute(sql, parameters).fetchall()

    def row(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(self.rows(sql, parameters)), None)

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.tuples(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        return next(iter(self.column(sql, parameters)), None)

    def distinct(self, table: str, column: str) -> list[str]:
        """It hops along the column's index, where DISTINCT would read all of it."""
        return self.column(
            f"""WITH RECURSIVE found (value) AS (
                    SELECT min({column}) FROM {table}
                    UNION ALL SELECT (SELECT min({column}) FROM {table} WHERE {column} > value) FROM found
                    WHERE value IS NOT NULL
                ) SELECT value FROM found WHERE value IS NOT NULL"""
        )

    def run(self, sql: str, parameters: Parameters = ()) -> int:
        """Run one statement that writes. For an insert, return the new row's id."""
        with _plain_errors(self.path):
            return self._connection.execute(sql, parameters).lastrowid or 0

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that waits for the write lock at its start: SQLite would not wait for it after a read."""
        with _plain_errors(self.path):
            connection = self._connection
            if connection.in_transaction:
                with _savepoint(connection):
                    yield
            else:
                connection.execute("BEGIN IMMEDIATE")
                with connection:
                    yield

    def close(self) -> None:
        """This thread's connection. Windows cannot move or delete a file that is open."""
        self._connection.close()
        del self._local.link

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "link"):
            self._local.link = _Link(self.path)
        return self._local.link.connection


@contextmanager
def _savepoint(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("SAVEPOINT inner")
    try:
        yield
    except BaseException:
        if connection.in_transaction:  # A full disk ends the whole transaction by itself.
            connection.execute("ROLLBACK TO inner")
            connection.execute("RELEASE inner")
        raise
    connection.execute("RELEASE inner")


def snapshot(source: Path, target: Path) -> None:
    """Copy a database as it is at one moment. In WAL mode, nobody who writes meanwhile has to wait."""
    with (
        _plain_errors(source, written=target),
        closing(sqlite3.connect(source, timeout=LOCK_WAIT_S)) as live,
        closing(sqlite3.connect(target)) as copy,
    ):
        live.backup(copy)


@contextmanager
def _plain_errors(path: Path, *, written: Path | None = None) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except sqlite3.OperationalError as error:
        raise StoreError(
            f"Cannot use {without_draft(written or path)}: {error}. "
            "Check that the disk has room and the folder can be written to."
        ) from error
    except sqlite3.DatabaseError as error:
        raise DamagedError(f"{path} is damaged: {error}. Restore the latest backup into a new folder.") from error
