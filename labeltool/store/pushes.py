"""Who put which version on the rig, when and why."""

from typing import Literal

from labeltool.records import Record, now
from labeltool.store.workspace import Workspace

Way = Literal["passed", "trial", "override", "rollback", "ungated"]
"""`ungated` is from a release that had no gate."""


class Push(Record):
    version: str
    person: str
    created_at: str
    way: Way
    trial: bool
    reason: str
    gate: str
    """What the gate said then."""


def add(workspace: Workspace, version: str, way: Way, *, trial: bool, reason: str, gate: str) -> None:
    workspace.db.run(
        "INSERT INTO pushes (version, person, created_at, way, trial, reason, gate) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [version, workspace.actor.name, now(), way, trial, reason, gate],
    )


def every(workspace: Workspace, *, most: int = -1) -> list[Push]:
    """Newest first."""
    rows = workspace.db.rows(
        "SELECT version, person, created_at, way, trial, reason, gate FROM pushes ORDER BY id DESC LIMIT ?", [most]
    )
    return [Push(**row) for row in rows]


def last(workspace: Workspace) -> Push | None:
    return next(iter(every(workspace, most=1)), None)


def in_full_use(workspace: Workspace, version: str) -> bool:
    """Whether it is on the rig, and not as a trial."""
    found = last(workspace)
    return found is not None and found.version == version and not found.trial


def standing(workspace: Workspace) -> list[Push]:
    """The latest push of each spell on the rig that has not been rolled back, oldest first."""
    spells: list[Push] = []
    for push in reversed(every(workspace)):
        if push.way == "rollback" or (spells and spells[-1].version == push.version):
            spells.pop()
        if push.way != "rollback":
            spells.append(push)
    return spells
