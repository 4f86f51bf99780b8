"""Review's list: what each version makes of each labelled specimen, and why a reviewer should look."""

import json
from collections.abc import Collection, Sequence
from datetime import date
from typing import Literal

from labeltool.records import Call, Concern, Record, Verdict
from labeltool.store.specimens import AWAITS_REREAD, CURRENT, NOT_HELD
from labeltool.store.workspace import Workspace

RANKS = {concern: rank for rank, concern in enumerate(Concern)}
BATCH = 500
"""Rows a transaction: few enough that someone who is labelling meanwhile never notices the wait."""
COLUMNS = "specimen_id, verdict, score, held_out, doubt, concerns"

SETTLED = """EXISTS (
    SELECT 1 FROM standing_labels AS review
    WHERE review.specimen_id = specimens.id AND review.source = 'review' AND review.id >= specimens.label_id
    AND coalesce(review.shown_verdict, findings.verdict) = findings.verdict
)"""
REVIEWED = "specimens.id IN (SELECT specimen_id FROM standing_labels WHERE source = 'review' AND action = 'verdict')"
ON_PAD = """(
    EXISTS (SELECT 1 FROM json_each(labels.levels) WHERE key = :pad AND value IN (SELECT value FROM json_each(:levels)))
    OR EXISTS (
        SELECT 1 FROM photos JOIN readings ON photo_id = photos.id AND readings.version = :version,
        json_each(reading, '$.pads') WHERE photos.specimen_id = specimens.id
        AND json_extract(value, '$.name') = :pad AND json_extract(value, '$.verdict') != 'normal'
    )
)"""
FILTERS = {
    "concern": "EXISTS (SELECT 1 FROM json_each(concerns) WHERE value = :concern)",
    "person": "labels.person = :person",
    "since": "date(labels.created_at, 'localtime') >= :since",
    "until": "date(labels.created_at, 'localtime') <= :until",
    "pad": ON_PAD,
}
VIEWS = {
    "open": (f"rank IS NOT NULL AND NOT {SETTLED}", "rank, doubt DESC"),
    "reviewed": (REVIEWED, "label_id DESC"),
    "all": ("true", "doubt DESC"),
}


class Finding(Call):
    specimen_id: int
    held_out: bool
    """The verdict comes from a model that never saw this specimen's label."""
    doubt: float
    """From 0 to 1: how suspect the label is."""
    concerns: tuple[Concern, ...] = ()
    """The most urgent first."""


class Selection(Record):
    version: str
    view: Literal["open", "reviewed", "all"] = "open"
    concern: Concern | None = None
    person: str | None = None
    since: date | None = None
    until: date | None = None
    pad: str | None = None
    """One that the label or the model has outside its normal range."""


def replace(workspace: Workspace, version: str, findings: Sequence[Finding]) -> None:
    """Only what has changed is written."""
    known = of(workspace, version)
    changed = [one for one in findings if known.get(one.specimen_id) != one]
    for start in range(0, len(changed), BATCH):
        with workspace.db.writing():
            for one in changed[start : start + BATCH]:
                rank = min((RANKS[concern] for concern in one.concerns), default=None)
                workspace.db.run(
                    f"INSERT OR REPLACE INTO findings ({COLUMNS}, version, rank) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    [
                        one.specimen_id,
                        one.verdict,
                        one.score,
                        one.held_out,
                        one.doubt,
                        json.dumps(one.concerns),
                        version,
                        rank,
                    ],
                )


def of(workspace: Workspace, version: str, specimen_ids: Collection[int] | None = None) -> dict[int, Finding]:
    """By specimen id."""
    among = "" if specimen_ids is None else "AND specimen_id IN (SELECT value FROM json_each(:ids))"
    rows = workspace.db.rows(
        f"SELECT {COLUMNS} FROM findings WHERE version = :version {among}",
        {"version": version, "ids": json.dumps(list(specimen_ids or ()))},
    )
    return {row["specimen_id"]: Finding(**row | {"concerns": json.loads(row["concerns"])}) for row in rows}


def exist(workspace: Workspace, version: str) -> bool:
    return bool(workspace.db.value("SELECT 1 FROM findings WHERE version = ? LIMIT 1", [version]))


def listed(workspace: Workspace, selection: Selection, *, held: Collection[int] = ()) -> list[int]:
    """Specimen ids in order. One that awaits a blind reading is left out, so that nobody sees the model's verdict."""
    view, order = VIEWS[selection.view]
    given = selection.model_dump(mode="json")
    conditions = " AND ".join([view, *(sql for name, sql in FILTERS.items() if given[name])])
    abnormal = [
        one.name for pad in workspace.profile.pads if pad.name == selection.pad for one in pad.levels if not one.normal
    ]
    return workspace.db.column(
        f"""SELECT specimens.id FROM findings JOIN specimens ON specimens.id = specimen_id
            JOIN labels ON labels.id = label_id
            WHERE version = :version AND {conditions} AND {CURRENT} AND {NOT_HELD} AND NOT {AWAITS_REREAD}
            ORDER BY {order}""",
        given | {"held": json.dumps(list(held)), "levels": json.dumps(abnormal)},
    )


def with_evidence(workspace: Workspace, version: str, *, count: int) -> list[int]:
    """Specimens that the version does not call normal, in a fixed random order."""
    return workspace.db.column(
        """SELECT id FROM findings JOIN specimens ON id = specimen_id
           WHERE version = ? AND verdict != ? AND label_id IS NOT NULL ORDER BY draw LIMIT ?""",
        [version, Verdict.NORMAL, count],
    )
