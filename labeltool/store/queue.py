"""The order in which to label, and which specimens are on someone's screen."""

import json
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass

from labeltool.records import Split
from labeltool.store.specimens import AWAITS_REREAD, NOT_HELD
from labeltool.store.workspace import Workspace

STAMP_SETTING = "queue"

WAITING = f"(label_id IS NULL OR {AWAITS_REREAD})"
FREE = f"{NOT_HELD} AND specimens.id NOT IN (SELECT specimen_id FROM claims)"


@dataclass(frozen=True)
class Place:
    specimen_id: int
    place: int | None
    """None for one that was looked at, but is not among the most useful."""
    reason: str | None
    likeness: int | None
    """Specimens that are near in this order look alike. None for one that must be seen by itself."""


def replace(workspace: Workspace, places: Iterable[Place], stamp: str) -> None:
    with workspace.db.writing():
        workspace.db.run("DELETE FROM queue")
        for place in places:
            workspace.db.run("INSERT INTO queue VALUES (?, ?, ?, ?)", astuple(place))
        workspace.set_setting(STAMP_SETTING, stamp)


def stamp(workspace: Workspace) -> str | None:
    """What the workspace held when the order was last worked out."""
    return workspace.setting(STAMP_SETTING)


def last_label_id(workspace: Workspace) -> int:
    return workspace.db.value("SELECT max(id) FROM labels") or 0


def unlabelled(workspace: Workspace, *, count: int) -> list[int]:
    """Outside the test set, in a fixed random order."""
    sql = "SELECT id FROM specimens WHERE label_id IS NULL AND split = 'train' ORDER BY draw LIMIT ?"
    return workspace.db.column(sql, [count])


def most_useful(workspace: Workspace, *, count: int) -> dict[int, str]:
    """Reasons by specimen id, whether or not someone has them on screen."""
    rows = workspace.db.rows(
        """SELECT specimen_id, reason FROM queue JOIN specimens ON id = specimen_id
           WHERE label_id IS NULL AND place IS NOT NULL ORDER BY place LIMIT ?""",
        [count],
    )
    return {row["specimen_id"]: row["reason"] for row in rows}


def next_free(workspace: Workspace, split: Split, *, count: int, held: Collection[int]) -> dict[int, str | None]:
    """Reasons by specimen id: those sent for a blind reading, then the most useful, then the rest at random."""
    rows = workspace.db.rows(
        f"""SELECT specimens.id, reason FROM specimens LEFT JOIN queue ON specimen_id = specimens.id
            WHERE split = :split AND {WAITING} AND {FREE}
            ORDER BY label_id IS NULL, place NULLS LAST, draw LIMIT :count""",
        {"split": split, "count": count, "held": json.dumps(list(held))},
    )
    return {row["id"]: row["reason"] for row in rows}


def alike(workspace: Workspace, *, count: int, held: Collection[int]) -> list[int]:
    return workspace.db.column(
        f"""SELECT specimens.id FROM queue JOIN specimens ON specimens.id = specimen_id
            WHERE likeness IS NOT NULL AND label_id IS NULL AND {FREE} ORDER BY likeness LIMIT :count""",
        {"count": count, "held": json.dumps(list(held))},
    )


def count_waiting(workspace: Workspace, *, held: Collection[int] = ()) -> int:
    sql = f"SELECT count(*) FROM specimens WHERE {WAITING} AND {NOT_HELD}"
    return workspace.db.value(sql, {"held": json.dumps(list(held))})


def claim(workspace: Workspace, holder: str, specimen_ids: Sequence[int], *, seconds: float) -> list[int]:
    """Hold just these for a while. Return those that someone else has taken or labelled meanwhile."""
    db, until = workspace.db, time.time() + seconds
    with db.writing():
        db.run("DELETE FROM claims WHERE holder = ? OR until < ?", [holder, time.time()])
        db.run("DELETE FROM holders WHERE until < ?", [time.time()])
        db.run("INSERT OR REPLACE INTO holders VALUES (?, ?)", [holder, until])
        db.run(
            f"""INSERT OR IGNORE INTO claims SELECT id, ?, ? FROM specimens
                WHERE id IN (SELECT value FROM json_each(?)) AND {WAITING}""",
            [holder, until, json.dumps(list(specimen_ids))],
        )
        kept = db.column("SELECT specimen_id FROM claims WHERE holder = ?", [holder])
    return [specimen_id for specimen_id in specimen_ids if specimen_id not in kept]


def release(workspace: Workspace, holder: str) -> None:
    with workspace.db.writing():
        workspace.db.run("DELETE FROM claims WHERE holder = ?", [holder])
        workspace.db.run("DELETE FROM holders WHERE holder = ?", [holder])


def count_holders(workspace: Workspace) -> int:
    return workspace.db.value("SELECT count(*) FROM holders")
