"""Look for damage in the database, the photos and the model versions."""

import hashlib
import sqlite3
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from pydantic import ValidationError

from labeltool.errors import LabeltoolError
from labeltool.records import Progress
from labeltool.store import labels, photos, versions
from labeltool.store.database import DamagedError
from labeltool.store.migrations import SCHEMA
from labeltool.store.workspace import Workspace

RESTORE = "Restore the latest backup into a new folder."
RESULTS = ("results", "current_results")


class Fault(NamedTuple):
    item: str
    """Names what is damaged, in the same words in any copy of the workspace."""
    problem: str


def database_faults(workspace: Workspace) -> Iterator[Fault]:
    db = workspace.db
    if (lines := db.column("PRAGMA integrity_check(10)")) != ["ok"]:
        raise DamagedError(f"{db.path} is damaged: {' '.join(lines[0].split())}. {RESTORE}")
    for table, parent in db.tuples('SELECT DISTINCT "table", parent FROM pragma_foreign_key_check'):
        yield Fault(f"table {table}", f"It refers to {parent} that are not there. {RESTORE}")
    expected = sqlite3.connect(":memory:")
    SCHEMA.apply(expected)
    parts = "SELECT type || ' ' || name FROM sqlite_master"
    for part in sorted({row[0] for row in expected.execute(parts)} - set(db.column(parts))):
        yield Fault(part, f"It is missing, so another program has changed the database. {RESTORE}")
    for number in db.column("SELECT id FROM profiles"):
        try:
            workspace.setup_numbered(number)
        except ValidationError:
            yield Fault(f"profile {number}", f"It cannot be read. {RESTORE}")


def label_faults(workspace: Workspace) -> Iterator[Fault]:
    db = workspace.db
    astray = f"SELECT id, name FROM specimens WHERE (label_id, label_verdict) IS NOT {labels.COUNTING}"
    for number, name in db.tuples(astray):
        yield Fault(
            f"specimen {name or f'number {number}'}",
            "The label that counts is not the one that its history gives. Label it again on the Review page.",
        )
    if any(
        db.value(f"SELECT * FROM {one} EXCEPT SELECT * FROM {other} LIMIT 1") for one, other in permutations(RESULTS)
    ):
        yield Fault("table results", f"The Records page does not show what the labels say. {RESTORE}")
    for family in db.column("SELECT family FROM specimens GROUP BY family HAVING min(split) != max(split)"):
        yield Fault(f"family {family}", f"Related specimens are on both sides of the split. {RESTORE}")


def photo_faults(workspace: Workspace, progress: Progress) -> Iterator[Fault]:
    total = count_originals(workspace)
    for done, (sha256, suffix) in enumerate(originals(workspace)):
        if done % 20 == 0:
            progress(min(done / max(total, 1), 1), f"Checking photo {done + 1:,} of {total:,}")
        if state := _state(workspace, sha256, suffix):
            photo = photos.with_hash(workspace, sha256)
            item = f"photo {photo.name} ({sha256[:12]})" if photo else f"photo {sha256[:12]}"
            yield Fault(item, f"Its stored copy is {state}. Import that photo again, or restore a backup.")


def version_faults(workspace: Workspace, progress: Progress) -> Iterator[Fault]:
    every = versions.every(workspace)
    for done, version in enumerate(every):
        progress(done / len(every), f"Checking {version.name}")
        try:
            bundle = versions.bundle(workspace, version.name)
            for name in bundle.manifest.files:
                bundle.read(name)
        except LabeltoolError as error:
            yield Fault(
                f"model {version.name}", f"{error} To have {version.name} itself back, copy its folder from a backup."
            )


def originals(workspace: Workspace) -> Iterator[tuple[str, str]]:
    """The hash and suffix of each stored photo. A file that two tables name comes twice."""
    for table in _tables_of_photos(workspace):
        last = 0
        ask = f"SELECT rowid, sha256, suffix FROM {table} WHERE rowid > ? AND sha256 NOT NULL ORDER BY rowid LIMIT ?"
        while rows := workspace.db.tuples(ask, [last, photos.PAGE]):
            yield from (row[1:] for row in rows)
            last = rows[-1][0]


def count_originals(workspace: Workspace) -> int:
    return sum(workspace.db.value(f"SELECT count(sha256) FROM {table}") for table in _tables_of_photos(workspace))


def _tables_of_photos(workspace: Workspace) -> list[str]:
    """Any table names a stored photo by the columns `sha256` and `suffix`."""
    return workspace.db.column(
        """SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
           WHERE tables.type = 'table' AND columns.name IN ('sha256', 'suffix')
           GROUP BY tables.name HAVING count(*) = 2"""
    )


def _state(workspace: Workspace, sha256: str, suffix: str) -> str | None:
    try:
        with photos.path_for(workspace, sha256, suffix).open("rb") as file:
            return None if hashlib.file_digest(file, "sha256").hexdigest() == sha256 else "damaged"
    except FileNotFoundError:
        return "missing"
    except OSError as error:
        return f"unreadable ({error.strerror})"
