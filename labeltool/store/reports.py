"""The latest result of each check on a version."""

from typing import TypeVar

from labeltool.profiles import Area
from labeltool.records import Call, Record
from labeltool.store.workspace import Workspace

Report = TypeVar("Report", bound=Record)


class Shortcut(Record):
    auroc: float
    """Of a model that sees only the background, on photos that it was not fitted to."""
    area: Area | None
    """Of the prepared picture: where the background tells most. None unless it gives the label away."""
    background: tuple[tuple[bool, ...], ...]
    """A grid over that picture: the cells that the part keeps clear of."""
    examples: tuple[int, ...] = ()
    """Photo ids: normal ones, then as many abnormal."""


class Leak(Record):
    test_photo_id: int
    training_photo_id: int


class Checks(Record):
    shortcut: Shortcut | None
    unchecked: str | None
    """Why there is no `shortcut` result."""
    leaks: tuple[Leak, ...]


class HeldOut(Record):
    """A version's training photos, each judged by a model that was made the same way without the photo's fold."""

    folds: dict[int, int]
    """By specimen id."""
    calls: dict[int, Call]
    """By photo id."""


class Drift(Record):
    newest_photo_id: int
    compared: int
    changes: dict[str, int]
    """How many of the new photos differ, for each way in which enough of them do."""
    examples: tuple[int, ...]
    """Photo ids."""


def save(workspace: Workspace, version: str, report: Record) -> None:
    values = [version, type(report).__name__, report.model_dump_json()]
    workspace.db.run("INSERT OR REPLACE INTO reports VALUES (?, ?, ?)", values)


def load(workspace: Workspace, version: str, kind: type[Report]) -> Report | None:
    found = workspace.db.value("SELECT report FROM reports WHERE version = ? AND kind = ?", [version, kind.__name__])
    return kind.model_validate_json(found) if found else None
