"""Daily controls. They are not specimens, so no queue, test set, export or model ever meets one."""

import json
from datetime import date, datetime

from labeltool.records import Capture, Reading, Record
from labeltool.store.days import bounds
from labeltool.store.lots import Lot
from labeltool.store.photos import Original
from labeltool.store.tickets import ControlKind, Ticket
from labeltool.store.workspace import Workspace


class Control(Record):
    uid: str
    lot_id: int
    kind: ControlKind
    at: datetime
    operator: str
    fault: str | None
    """Why it failed. None if it passed."""
    reading: Reading | None
    sha256: str
    suffix: str


def add(workspace: Workspace, original: Original, capture: Capture, ticket: Ticket, fault: str | None) -> None:
    reading = capture.reading and capture.reading.model_dump_json()
    taken = [capture.uid, ticket.lot_id, ticket.control, ticket.at.isoformat(), ticket.operator]
    workspace.db.run(
        "INSERT INTO controls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [*taken, fault, reading, original.sha256, original.info.suffix],
    )


def with_uid(workspace: Workspace, uid: str) -> Control | None:
    return next(iter(_where(workspace, "uid = ?", uid)), None)


def latest(workspace: Workspace, lot: Lot, kind: ControlKind, *, count: int) -> list[Control]:
    """Oldest first."""
    return _where(workspace, "lot_id = ? AND kind = ? ORDER BY id DESC LIMIT ?", lot.id, kind, count)[::-1]


def earliest_passed(workspace: Workspace, lot: Lot, kind: ControlKind, *, count: int) -> list[Control]:
    return _where(workspace, "lot_id = ? AND kind = ? AND fault IS NULL ORDER BY id LIMIT ?", lot.id, kind, count)


def of_day(workspace: Workspace, day: date) -> list[Control]:
    return _where(workspace, "at >= ? AND at < ? ORDER BY id", *bounds(day, day))


def _where(workspace: Workspace, condition: str, *values: object) -> list[Control]:
    rows = workspace.db.rows(f"SELECT * FROM controls WHERE {condition}", values)
    return [Control(**row | {"reading": json.loads(row["reading"] or "null")}) for row in rows]
