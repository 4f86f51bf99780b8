"""Find specimens, each with its photos and the label that counts."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from labeltool.records import Photo, Specimen, Split
from labeltool.store import labels, photos
from labeltool.store.workspace import Workspace

NOT_HELD = "specimens.id NOT IN (SELECT value FROM json_each(:held))"

AWAITS_REREAD = """specimens.id IN (
    SELECT specimen_id FROM standing_labels AS ask JOIN specimens AS asked ON asked.id = specimen_id
    WHERE action = 'reread' AND ask.id > asked.label_id
)"""

REVIEWED = """EXISTS (
    SELECT 1 FROM standing_labels AS review
    WHERE review.specimen_id = specimens.id AND review.source = 'review' AND review.id >= specimens.label_id
)"""


@dataclass(frozen=True)
class Tally:
    split: Split
    verdict: str | None
    count: int


def get(workspace: Workspace, specimen_id: int) -> Specimen:
    return load(workspace, [specimen_id])[0]


def load(workspace: Workspace, ids: Sequence[int]) -> list[Specimen]:
    """In the order of `ids`."""
    rows = workspace.db.rows(
        "SELECT specimens.* FROM json_each(?) AS wanted JOIN specimens ON specimens.id = wanted.value ORDER BY key",
        [json.dumps(list(ids))],
    )
    label = {found.id: found for found in labels.with_ids(workspace, (row["label_id"] for row in rows))}
    views = defaultdict(list)
    for photo in photos.of_specimens(workspace, ids):
        views[photo.specimen_id].append(photo)
    return [
        Specimen(
            id=row["id"],
            name=row["name"],
            group=row["group_name"],
            split=row["split"],
            family=row["family"],
            photos=tuple(views[row["id"]]),
            label=label.get(row["label_id"]),
        )
        for row in rows
    ]


def every(workspace: Workspace) -> list[Specimen]:
    return load(workspace, workspace.db.column("SELECT id FROM specimens ORDER BY id"))


def labelled(workspace: Workspace, split: Split) -> list[Specimen]:
    """Those called normal or abnormal, in an order that does not depend on how they arrived."""
    ids = workspace.db.column(
        """SELECT specimens.id FROM specimens JOIN labels ON labels.id = label_id
           WHERE split = ? AND verdict != 'unreadable' ORDER BY draw, specimens.id""",
        [split],
    )
    return load(workspace, ids)


def photos_of(chosen: Iterable[Specimen]) -> list[Photo]:
    return [photo for specimen in chosen for photo in specimen.photos]


def to_review(workspace: Workspace, version: str, *, reviewed: bool, held: Collection[int]) -> list[int]:
    """Labelled specimens by id: missed abnormals, other disagreements, `unsure`, then agreements, the worst first.

    Those already `reviewed` come latest first instead. One that awaits a blind reading is never listed, so that
    nobody sees the model's verdict on it meanwhile.
    """
    order = """CASE WHEN labels.verdict = 'unreadable' THEN CASE said WHEN 0 THEN 1 ELSE 4 END
                    WHEN labels.verdict = 'abnormal' AND said = 0 THEN 0
                    WHEN labels.verdict = 'normal' AND said = 2 THEN 1
                    WHEN said = 1 THEN 2 ELSE 3 END,
               abs(score - (labels.verdict = 'abnormal')) DESC"""
    return workspace.db.column(
        f"""SELECT specimens.id FROM specimens JOIN labels ON labels.id = label_id JOIN (
                SELECT specimen_id, max(score) AS score,
                       max(CASE verdict WHEN 'normal' THEN 0 WHEN 'unsure' THEN 1 ELSE 2 END) AS said
                FROM readings JOIN photos ON photos.id = photo_id WHERE version = :version GROUP BY specimen_id
            ) ON specimen_id = specimens.id
            WHERE {REVIEWED} = :reviewed AND NOT {AWAITS_REREAD} AND {NOT_HELD}
            ORDER BY {"label_id DESC" if reviewed else order}, draw""",
        {"version": version, "reviewed": reviewed, "held": json.dumps(list(held))},
    )


def tallies(workspace: Workspace) -> list[Tally]:
    rows = workspace.db.rows(
        """SELECT split, verdict, count(*) AS count FROM specimens LEFT JOIN labels ON labels.id = label_id
           GROUP BY split, verdict"""
    )
    return [Tally(**row) for row in rows]
