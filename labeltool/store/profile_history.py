"""How the profile came to be as it is, and which of its names the labels use."""

from dataclasses import dataclass

from labeltool.store.workspace import Workspace

CHANGED = "changed the profile"


@dataclass(frozen=True)
class Change:
    at: str
    person: str
    detail: str


def changes(workspace: Workspace, count: int) -> list[Change]:
    """Newest first."""
    query = "SELECT at, person, detail FROM audit WHERE action = ? ORDER BY id DESC LIMIT ?"
    return [Change(**row) for row in workspace.db.rows(query, [CHANGED, count])]


def level_uses(workspace: Workspace) -> dict[tuple[str, str], int]:
    """How many labels give each level of each pad, by their names. It reads every label."""
    rows = workspace.db.rows(
        "SELECT key, value, count(*) AS uses FROM labels, json_each(levels) WHERE levels != '{}' GROUP BY key, value"
    )
    return {(row["key"], row["value"]): row["uses"] for row in rows}


def value_uses(workspace: Workspace) -> dict[str, int]:
    """How many labels give a measured value of each pad, by its name."""
    query = "SELECT key, count(*) AS uses FROM labels, json_each(measured) WHERE measured != '{}' GROUP BY key"
    return {row["key"]: row["uses"] for row in workspace.db.rows(query)}


def has_labels(workspace: Workspace) -> bool:
    return workspace.db.value("SELECT id FROM labels LIMIT 1") is not None
