"""Who did what, and when. Labels are their own record, but a trigger adds their corrections. Rows are only added."""

from dataclasses import asdict, dataclass
from datetime import date

from labeltool.records import now
from labeltool.store.days import bounds
from labeltool.store.workspace import Workspace

_CONDITIONS = {"days": "at >= :start AND at < :end", "person": "person = :person", "action": "action = :action"}


@dataclass(frozen=True)
class Entry:
    at: str
    person: str
    action: str
    detail: str


@dataclass(frozen=True)
class Search:
    days: tuple[date, date] | None = None
    person: str | None = None
    action: str | None = None


def note(workspace: Workspace, action: str, detail: str = "") -> None:
    """`action` is a few fixed words, such as "pushed a version". Call it in the transaction that does the deed."""
    workspace.db.run(
        "INSERT INTO audit (at, person, action, detail) VALUES (?, ?, ?, ?)",
        [now(), workspace.actor.name, action, detail],
    )


def find(workspace: Workspace, search: Search, *, count: int, skip: int = 0) -> list[Entry]:
    """Newest first."""
    asked = {name: value for name, value in asdict(search).items() if value}
    conditions = " AND ".join(_CONDITIONS[name] for name in asked) or "1"
    if search.days:
        asked["start"], asked["end"] = bounds(*asked.pop("days"))
    rows = workspace.db.rows(
        f"""SELECT at, person, action, detail FROM audit WHERE {conditions}
            ORDER BY at DESC, id DESC LIMIT :count OFFSET :skip""",
        asked | {"count": count, "skip": skip},
    )
    return [Entry(**row) for row in rows]


def people(workspace: Workspace) -> list[str]:
    return workspace.db.distinct("audit", "person")


def actions(workspace: Workspace) -> list[str]:
    return workspace.db.distinct("audit", "action")
