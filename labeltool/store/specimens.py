"""Find specimens, each with its photos and the label that counts."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from labeltool.records import Photo, Specimen, Split
from labeltool.store import labels, photos
from labeltool.store.workspace import Workspace

MOST_TAUGHT = 2000
"""Of each verdict. It bounds a retrain's time and memory, and the latest labels are of the latest lots."""

CURRENT = "specimens.superseded_by IS NULL"
NOT_HELD = "specimens.id NOT IN (SELECT value FROM json_each(:held))"

BLIND_READING = "action = 'verdict' AND shown_version IS NULL AND source NOT IN ('review', 'second')"
AWAITS_REREAD = f"""specimens.id IN (
    SELECT specimen_id FROM standing_labels AS ask JOIN specimens AS asked ON asked.id = specimen_id
    WHERE action = 'reread' AND ask.id > asked.label_id AND NOT EXISTS (
        SELECT 1 FROM standing_labels WHERE specimen_id = asked.id AND id > ask.id AND {BLIND_READING}
    )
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
            blind=row["split"] == "test" or bool(row["blind"]),
        )
        for row in rows
    ]


def every(workspace: Workspace) -> list[Specimen]:
    return load(workspace, workspace.db.column("SELECT id FROM specimens ORDER BY id"))


def labelled(workspace: Workspace, split: Split, *, most: int = MOST_TAUGHT) -> list[Specimen]:
    """The `most` last labelled normal, and as many abnormal, in an order that does not depend on how they arrived."""
    one_verdict = f"""SELECT * FROM (
        SELECT id, draw FROM specimens
        WHERE split = :split AND label_verdict = '{{}}' AND {CURRENT} ORDER BY label_id DESC LIMIT :most
    )"""
    both = f"{one_verdict.format('normal')} UNION ALL {one_verdict.format('abnormal')} ORDER BY draw, id"
    return load(workspace, workspace.db.column(both, {"split": split, "most": most}))


def last_labelled(workspace: Workspace, count: int) -> list[int]:
    sql = f"SELECT id FROM specimens WHERE label_id IS NOT NULL AND {CURRENT} ORDER BY label_id DESC LIMIT ?"
    return workspace.db.column(sql, [count])


def awaits_reread(workspace: Workspace, specimen_id: int) -> bool:
    return bool(workspace.db.value(f"SELECT 1 FROM specimens WHERE id = ? AND {AWAITS_REREAD}", [specimen_id]))


def photos_of(chosen: Iterable[Specimen]) -> list[Photo]:
    return [photo for specimen in chosen for photo in specimen.photos]


def newest(workspace: Workspace, photo_count: int) -> list[Specimen]:
    sql = "SELECT DISTINCT specimen_id FROM (SELECT specimen_id FROM photos ORDER BY id DESC LIMIT ?)"
    return load(workspace, workspace.db.column(sql, [photo_count]))


def tallies(workspace: Workspace) -> list[Tally]:
    rows = workspace.db.rows(
        f"""SELECT split, label_verdict AS verdict, count(*) AS count FROM specimens
            WHERE {CURRENT} GROUP BY split, label_verdict"""
    )
    return [Tally(**row) for row in rows]
