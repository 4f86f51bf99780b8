"""What the audit of each version's explanations found, and what reviewers said of them."""

from dataclasses import astuple, dataclass

from labeltool.store.workspace import Workspace


@dataclass(frozen=True)
class MapCheck:
    photo_id: int
    empty: bool
    off_target: bool
    fall: float
    """In the logit, when the highlighted area is made normal."""
    random_fall: float
    """The same, for areas of that size and shape elsewhere."""


def add(workspace: Workspace, version: str, check: MapCheck) -> None:
    workspace.db.run("INSERT OR REPLACE INTO map_checks VALUES (?, ?, ?, ?, ?, ?)", [version, *astuple(check)])


def of(workspace: Workspace, version: str) -> list[MapCheck]:
    sql = "SELECT photo_id, empty, off_target, fall, random_fall FROM map_checks WHERE version = ?"
    return [MapCheck(**row) for row in workspace.db.rows(sql, [version])]


def marks(workspace: Workspace, version: str) -> list[str]:
    """The latest `right` or `wrong` for each specimen."""
    return workspace.db.column(
        """SELECT explanation, max(id) FROM standing_labels
           WHERE source = 'review' AND shown_version = ? AND explanation IS NOT NULL GROUP BY specimen_id""",
        [version],
    )
