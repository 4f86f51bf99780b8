"""What the lab reports for each specimen. Triggers keep the table true, and every filter has an index."""

import re
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any, Literal

from labeltool.records import Verdict
from labeltool.store.days import bounds
from labeltool.store.specimens import AWAITS_REREAD
from labeltool.store.tickets import Timeliness
from labeltool.store.workspace import Workspace

Standing = Literal["reviewed", "confirmed", "imported", "unconfirmed", "withheld"]

_ROWS = "SELECT results.*, (SELECT name FROM lots WHERE lots.id = lot_id) AS lot FROM results"
_CONDITIONS = {
    "text": r"title LIKE :text ESCAPE '\'",
    "days": "at >= :start AND at < :end",
    "person": "(person = :person OR operator = :person)",
    "verdict": "verdict = :verdict",
    "lot_id": "lot_id = :lot_id",
    "version": "version = :version",
}


@dataclass(frozen=True)
class Result:
    id: int
    """The specimen's."""
    title: str
    at: str
    verdict: Verdict | None
    """The reviewer's, else the technician's, else the rig's. The rig's is `withheld` on a blind specimen."""
    standing: Standing
    resolved: bool
    """A person has called it normal or abnormal."""
    person: str | None
    """Whose verdict it is."""
    operator: str | None
    lot_id: int | None
    lot: str | None
    timing: Timeliness | None
    sorted_to: str | None
    version: str | None


@dataclass(frozen=True)
class Search:
    """What is left out matches everything."""

    text: str | None = None
    """The start of an ID or, for a specimen with none, of its file's name."""
    days: tuple[date, date] | None = None
    person: str | None = None
    """Who captured it, or whose verdict counts."""
    verdict: Verdict | None = None
    lot_id: int | None = None
    version: str | None = None


def get(workspace: Workspace, specimen_id: int) -> Result | None:
    """None for a specimen that a retake has superseded."""
    row = workspace.db.row(f"{_ROWS} WHERE id = ?", [specimen_id])
    return Result(**row) if row else None


def find(workspace: Workspace, search: Search, *, count: int, skip: int = 0) -> list[Result]:
    """An ID that was given in full, then unresolved ones, and the newest first among those."""
    rows = workspace.db.rows(*query(search, count=count, skip=skip))
    return [Result(**row) for row in rows]


def query(search: Search, *, count: int, skip: int) -> tuple[str, dict[str, Any]]:
    asked = {name: value for name, value in asdict(search).items() if value}
    # Naming both values lets an index that starts with `resolved` serve a range of days.
    conditions = " AND ".join(["resolved IN (0, 1)"] * ("text" not in asked) + [_CONDITIONS[name] for name in asked])
    order = "resolved, at DESC"
    if search.text:
        order, asked["whole"] = f"title != :whole, {order}", search.text
        asked["text"] = re.sub(r"[\\%_]", r"\\\g<0>", search.text) + "%"
    if search.days:
        asked["start"], asked["end"] = bounds(*asked.pop("days"))
    sql = f"{_ROWS} WHERE {conditions} ORDER BY {order} LIMIT :count OFFSET :skip"
    return sql, asked | {"count": count, "skip": skip}


def people(workspace: Workspace) -> list[str]:
    return sorted({*workspace.db.distinct("results", "person"), *workspace.db.distinct("results", "operator")})


def versions(workspace: Workspace) -> list[str]:
    return workspace.db.distinct("results", "version")


def superseded(workspace: Workspace, specimen_id: int) -> list[int]:
    """The earlier takes of this specimen, the latest first."""
    return workspace.db.column("SELECT id FROM specimens WHERE superseded_by = ? ORDER BY id DESC", [specimen_id])


def is_blind(workspace: Workspace, specimen_id: int) -> bool:
    """Whether a blind reading of it is still to come, so that nobody may see what a model said."""
    unread = f"((split = 'test' OR blind) AND label_id IS NULL) OR {AWAITS_REREAD}"
    return bool(workspace.db.value(f"SELECT 1 FROM specimens WHERE id = ? AND ({unread})", [specimen_id]))
