"""Second opinions: which are wanted, and those that have been given."""

import json
from collections.abc import Sequence

from labeltool.records import Label
from labeltool.store import labels
from labeltool.store.workspace import Workspace

GIVEN = "SELECT specimen_id FROM standing_labels WHERE source = 'second' AND action = 'verdict'"


def note(workspace: Workspace, specimen_id: int, share: float) -> None:
    """After any answer. A fixed draw picks the specimens, so that neither their label nor their reader has a say."""
    workspace.db.run("DELETE FROM opinions_wanted WHERE specimen_id = ?", [specimen_id])
    workspace.db.run(
        f"""INSERT INTO opinions_wanted SELECT specimens.id, person FROM specimens JOIN labels ON labels.id = label_id
            WHERE specimens.id = :id AND draw % 1000 < 1000 * :share AND source IN ('label', 'capture')
            AND NOT EXISTS ({GIVEN} AND specimen_id = :id)""",
        {"id": specimen_id, "share": share},
    )


def bar(workspace: Workspace, specimen_ids: Sequence[int]) -> None:
    """This person has been shown their labels, and so can give no blind opinion on them."""
    wanted = "FROM opinions_wanted WHERE specimen_id IN (SELECT value FROM json_each(:ids))"
    given = {"ids": json.dumps(specimen_ids), "person": workspace.actor.name}
    if workspace.db.value(f"SELECT 1 {wanted}", given):
        workspace.db.run(f"INSERT OR IGNORE INTO opinions_barred SELECT specimen_id, :person {wanted}", given)


def drop_wanted(workspace: Workspace) -> None:
    workspace.db.run("DELETE FROM opinions_wanted")


def count_wanted(workspace: Workspace) -> int:
    return workspace.db.value("SELECT count(*) FROM opinions_wanted")


def pairs(workspace: Workspace, *, most: int) -> dict[int, tuple[Label, Label]]:
    """By specimen id, newest first: the reading that a second opinion followed, and that opinion."""
    rows = workspace.db.rows(
        """SELECT specimen_id, id AS second, (
               SELECT max(id) FROM standing_labels AS first
               WHERE first.specimen_id = opinion.specimen_id AND first.id < opinion.id
               AND first.person != opinion.person AND action = 'verdict' AND source IN ('label', 'capture')
           ) AS first
           FROM standing_labels AS opinion WHERE source = 'second' AND action = 'verdict' ORDER BY id DESC LIMIT ?""",
        [most],
    )
    found = {
        one.id: one for one in labels.with_ids(workspace, (row[key] for row in rows for key in ("first", "second")))
    }
    return {row["specimen_id"]: (found[row["first"]], found[row["second"]]) for row in rows if row["first"]}
