"""The table through which the app and commands hand work to the worker."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from labeltool.store.workspace import Workspace

Kind = Literal[
    "chart",
    "explain",
    "first_rank",
    "hold_out",
    "check",
    "review",
    "train",
    "outlook",
    "rank",
    "prepare",
    "curve",
    "audit",
]
"""The most urgent first."""
State = Literal["waiting", "running", "finished", "failed", "cancelled"]

OPEN = "state IN ('waiting', 'running')"


@dataclass(frozen=True)
class Job:
    id: int
    kind: Kind
    arguments: dict[str, Any]
    state: State
    done: float
    message: str
    """The progress while it runs, the result once finished, or why it failed."""

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "running")


def add(workspace: Workspace, kind: Kind, arguments: dict[str, Any]) -> int:
    """Asking for the same thing while it is still open gives the same job."""
    values = [kind, json.dumps(arguments, sort_keys=True)]
    with workspace.db.writing():
        same = workspace.db.value(f"SELECT id FROM jobs WHERE {OPEN} AND kind = ? AND arguments = ?", values)
        return same or workspace.db.run("INSERT INTO jobs (kind, arguments) VALUES (?, ?)", values)


def get(workspace: Workspace, job_id: int) -> Job:
    return _select(workspace, "id = ?", job_id)[0]


def latest(workspace: Workspace, kind: Kind) -> Job | None:
    return next(iter(_select(workspace, "kind = ? ORDER BY id DESC LIMIT 1", kind)), None)


def last_finished(workspace: Workspace, kind: Kind) -> Job | None:
    return next(iter(_select(workspace, "kind = ? AND state = 'finished' ORDER BY id DESC LIMIT 1", kind)), None)


def waiting(workspace: Workspace) -> list[Job]:
    return _select(workspace, "state = ? ORDER BY id", "waiting")


def update(workspace: Workspace, job_id: int, state: State, message: str, done: float = 0) -> bool:
    """Return False, and change nothing, if the job has already ended or been cancelled."""
    with workspace.db.writing():
        is_open = get(workspace, job_id).is_open
        if is_open:
            workspace.db.run(
                "UPDATE jobs SET state = ?, message = ?, done = ? WHERE id = ?", [state, message, done, job_id]
            )
        return is_open


def fail_running(workspace: Workspace) -> None:
    """For whoever holds the worker's lock: nothing can still be running."""
    for job in _select(workspace, "state = ?", "running"):
        update(workspace, job.id, "failed", "The worker stopped before it finished. No label was lost. Try again.")


def _select(workspace: Workspace, condition: str, value: object) -> list[Job]:
    rows = workspace.db.rows(f"SELECT * FROM jobs WHERE {condition}", [value])
    return [Job(**row | {"arguments": json.loads(row["arguments"])}) for row in rows]
