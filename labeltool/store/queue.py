"""The order in which to label, and which specimens are on someone's screen."""

import json
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass
from itertools import islice

from labeltool.records import Split
from labeltool.store.specimens import AWAITS_REREAD, CURRENT, NOT_HELD
from labeltool.store.workspace import Workspace

STAMP_SETTING = "queue"

Line = tuple[str, str, str]

SECOND = """specimens.id IN (
    SELECT specimen_id FROM opinions_wanted WHERE first_person != :person
    EXCEPT SELECT specimen_id FROM opinions_barred WHERE person = :person
)"""
WAITING = f"(label_id IS NULL OR {AWAITS_REREAD} OR {SECOND}) AND {CURRENT}"
FREE = f"{NOT_HELD} AND specimens.id NOT IN (SELECT specimen_id FROM claims)"
ASKED = "SELECT id, NULL AS reason FROM specimens", f"({AWAITS_REREAD} OR {SECOND})", "draw"
REFERRED = (
    """SELECT specimens.id, why AS reason FROM referrals CROSS JOIN photos ON photos.id = photo_id
       CROSS JOIN specimens ON specimens.id = specimen_id""",
    "page = 'label' AND label_id IS NULL AND split = 'train'",
    "photo_id DESC",
)
RANKED = (
    "SELECT id, reason FROM queue CROSS JOIN specimens ON id = specimen_id",
    "place IS NOT NULL AND label_id IS NULL",
    "place",
)
AT_RANDOM = "SELECT id, NULL AS reason FROM specimens", "label_id IS NULL", "draw"
"""The lines in which specimens wait: blind readings that were asked for, photos that a check sent, the most useful,
and all the rest. Each is a query, its condition and its order."""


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


def unlabelled(workspace: Workspace, split: Split, *, count: int) -> list[int]:
    """In their fixed random order."""
    return list(front_of(workspace, [AT_RANDOM], split, count=count))


def is_ranked(workspace: Workspace) -> bool:
    """Whether the order was worked out with any of the specimens that are still unlabelled."""
    sql = "SELECT 1 FROM queue CROSS JOIN specimens ON id = specimen_id WHERE label_id IS NULL LIMIT 1"
    return bool(workspace.db.value(sql))


def front_of(
    workspace: Workspace, lines: Iterable[Line], split: Split, *, count: int, held: Collection[int] | None = None
) -> dict[int, str | None]:
    """Reasons by specimen id, from one line after another. With `held`, less those and any on someone's screen."""
    given = {"split": split, "count": count, "held": json.dumps(list(held or ())), "person": workspace.actor.name}
    free = "1" if held is None else FREE
    reasons: dict[int, str | None] = {}
    for select, condition, order in lines:
        sql = f"{select} WHERE {condition} AND split = :split AND {CURRENT} AND {free} ORDER BY {order} LIMIT :count"
        for row in workspace.db.rows(sql, given) if len(reasons) < count else ():
            reasons.setdefault(row["id"], row["reason"])
    return dict(islice(reasons.items(), count))


def for_second_opinion(workspace: Workspace, specimen_ids: Collection[int]) -> list[int]:
    """A reviewer's request to read one again comes first."""
    return workspace.db.column(
        f"""SELECT id FROM specimens
            WHERE id IN (SELECT value FROM json_each(:ids)) AND {SECOND} AND NOT {AWAITS_REREAD}""",
        {"ids": json.dumps(list(specimen_ids)), "person": workspace.actor.name},
    )


def alike(workspace: Workspace, *, count: int, held: Collection[int]) -> list[int]:
    return workspace.db.column(
        f"""SELECT specimens.id FROM queue JOIN specimens ON specimens.id = specimen_id
            WHERE likeness IS NOT NULL AND label_id IS NULL AND {CURRENT} AND {FREE}
            ORDER BY likeness LIMIT :count""",
        {"count": count, "held": json.dumps(list(held))},
    )


def count_waiting(workspace: Workspace, *, held: Collection[int] = ()) -> int:
    sql = f"SELECT count(*) FROM specimens WHERE {WAITING} AND {NOT_HELD}"
    return workspace.db.value(sql, {"held": json.dumps(list(held)), "person": workspace.actor.name})


def claim(workspace: Workspace, holder: str, specimen_ids: Sequence[int], *, seconds: float) -> list[int]:
    """Hold just these for a while. Return those that someone else has taken or labelled meanwhile."""
    db, until = workspace.db, time.time() + seconds
    with db.writing():
        db.run("DELETE FROM claims WHERE holder = ? OR until < ?", [holder, time.time()])
        db.run("DELETE FROM holders WHERE until < ?", [time.time()])
        db.run("INSERT OR REPLACE INTO holders VALUES (?, ?)", [holder, until])
        db.run(
            f"""INSERT OR IGNORE INTO claims SELECT id, :holder, :until FROM specimens
                WHERE id IN (SELECT value FROM json_each(:ids)) AND {WAITING}""",
            {"holder": holder, "until": until, "ids": json.dumps(list(specimen_ids)), "person": workspace.actor.name},
        )
        kept = db.column("SELECT specimen_id FROM claims WHERE holder = ?", [holder])
    return [specimen_id for specimen_id in specimen_ids if specimen_id not in kept]


def release(workspace: Workspace, holder: str) -> None:
    with workspace.db.writing():
        workspace.db.run("DELETE FROM claims WHERE holder = ?", [holder])
        workspace.db.run("DELETE FROM holders WHERE holder = ?", [holder])


def count_holders(workspace: Workspace) -> int:
    return workspace.db.value("SELECT count(*) FROM holders")
