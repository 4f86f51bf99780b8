"""Labels. Rows are only ever added: a correction or an undo is a new row."""

import json
from collections.abc import Iterable, Sequence

from labeltool.records import Answer, Label, Photo, now
from labeltool.store.workspace import Workspace

JSON_COLUMNS = ("levels", "marks")


def add(workspace: Workspace, answer: Answer) -> None:
    db = workspace.db
    with db.writing():
        row = answer.model_dump(mode="json") | {"created_at": now()}
        row |= {column: json.dumps(row[column]) for column in JSON_COLUMNS}
        db.run(f"INSERT INTO labels ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", list(row.values()))
        settle(workspace, db.value("SELECT specimen_id FROM photos WHERE id = ?", [answer.photo_id]))


def settle(workspace: Workspace, specimen_id: int) -> None:
    """Note which label counts: a reviewer's before any other, then the latest. On the test set, only a blind one."""
    workspace.db.run(
        """UPDATE specimens SET label_id = (
               SELECT id FROM standing_labels
               WHERE specimen_id = :id AND action = 'verdict' AND (specimens.split = 'train' OR shown_version IS NULL)
               AND NOT (verdict = 'normal' AND EXISTS (SELECT 1 FROM photos WHERE specimen_id = :id AND unseen))
               ORDER BY source = 'review' DESC, id DESC LIMIT 1
           ) WHERE id = :id""",
        {"id": specimen_id},
    )


def set_unseen(workspace: Workspace, seen: Sequence[Photo], *, unseen: bool) -> None:
    """While a part has a view that came after its label and that nobody has judged, it is not normal."""
    for photo in seen:
        workspace.db.run("UPDATE photos SET unseen = ?1 WHERE id = ?2 AND unseen != ?1", [unseen, photo.id])
    for specimen_id in {photo.specimen_id for photo in seen}:
        settle(workspace, specimen_id)


def with_uid(workspace: Workspace, uid: str | None) -> Label | None:
    return next(iter(_where(workspace, "uid = ?", uid)), None)


def with_ids(workspace: Workspace, ids: Iterable[int]) -> list[Label]:
    return _where(workspace, "id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))


def history(workspace: Workspace, specimen_id: int) -> list[Label]:
    """Every row about this specimen, oldest first."""
    return _where(workspace, "photo_id IN (SELECT id FROM photos WHERE specimen_id = ?)", specimen_id)


def _where(workspace: Workspace, condition: str, value: object) -> list[Label]:
    rows = workspace.db.rows(f"SELECT * FROM labels WHERE {condition} ORDER BY id", [value])
    return [Label(**row | {column: json.loads(row[column]) for column in JSON_COLUMNS}) for row in rows]
