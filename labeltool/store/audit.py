"""Who did what, and when, apart from labels, which are their own record. Rows are only ever added."""

from labeltool.records import now
from labeltool.store.workspace import Workspace


def note(workspace: Workspace, action: str, detail: str = "") -> None:
    """`action` is a few fixed words, such as "pushed a version". Call it in the transaction that does the deed."""
    workspace.db.run(
        "INSERT INTO audit (at, person, action, detail) VALUES (?, ?, ?, ?)",
        [now(), workspace.actor.name, action, detail],
    )
