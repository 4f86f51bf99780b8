"""A database's schema, as named migrations."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from labeltool.errors import LabeltoolError


class Editor(Protocol):
    """What a migration is given."""

    def execute(self, sql: str) -> object: ...

    def executescript(self, sql: str) -> object: ...


@dataclass(frozen=True)
class Schema:
    name: str
    migrations: Sequence[Callable[[Editor], None]]
    """In order. Each is known by its function's name."""

    def is_behind(self, connection: sqlite3.Connection, where: object) -> bool:
        """One that is ahead is refused."""
        known, applied = {migration.__name__ for migration in self.migrations}, set()
        if connection.execute("SELECT 1 FROM sqlite_master WHERE name = '_sqlite_migrations'").fetchall():
            applied = {name for (name,) in connection.execute("SELECT name FROM _sqlite_migrations")}
        if applied - known:
            raise LabeltoolError(f"{where} was written by a newer labeltool. Upgrade labeltool to open it.")
        return applied != known

    def apply(self, connection: sqlite3.Connection) -> None:
        import sqlite_utils  # It loads pandas, which would double the time that every process takes to start.

        pending = sqlite_utils.Migrations(self.name)
        for migration in self.migrations:
            pending()(migration)
        pending.apply(sqlite_utils.Database(connection, execute_plugins=False, recursive_triggers=False))
