"""Labels. Rows are only ever added: a correction or an undo is a new row."""

import json
from collections.abc import Iterable, Sequence

from pydantic import TypeAdapter

from labeltool.records import Answer, Label, Photo, now
from labeltool.store import turns
from labeltool.store.workspace import Workspace

JSON_COLUMNS = ("levels", "measured", "marks")
COUNTING = """(
    SELECT id, verdict FROM standing_labels
    WHERE specimen_id = specimens.id AND action = 'verdict' AND source != 'second'
    AND (specimens.split = 'train' OR shown_version IS NULL)
    AND NOT (verdict = 'normal' AND EXISTS (SELECT 1 FROM photos WHERE specimen_id = specimens.id AND unseen))
    ORDER BY source = 'review' DESC, id DESC LIMIT 1
)"""
"""The label that counts: a reviewer's before any other, then the latest. On the test set, only a blind one."""

_ANSWERS = TypeAdapter(tuple[Answer, ...])


def add(workspace: Workspace, *answers: Answer) -> None:
    db, columns = workspace.db, ", ".join(Answer.model_fields)
    values = ", ".join(f"json_extract(value, '$.{name}')" for name in Answer.model_fields)
    with db.writing():
        db.run(
            f"INSERT INTO labels ({columns}, created_at) SELECT {values}, ? FROM json_each(?) ORDER BY key",
            [now(), _ANSWERS.dump_json(answers).decode()],
        )
        owners = db.column(
            "SELECT specimen_id FROM photos WHERE id IN (SELECT value FROM json_each(?))",
            [json.dumps([answer.photo_id for answer in answers])],
        )
        reached = turns.furthest_drawn(workspace, owners)
        settle(workspace, *owners)
        turns.catch_up(workspace, reached)


def settle(workspace: Workspace, *specimen_ids: int) -> None:
    workspace.db.run(
        f"UPDATE specimens SET (label_id, label_verdict) = {COUNTING} WHERE id IN (SELECT value FROM json_each(?))",
        [json.dumps(specimen_ids)],
    )


def set_unseen(workspace: Workspace, seen: Sequence[Photo], *, unseen: bool) -> None:
    """While a part has a view that came after its label and that nobody has judged, it is not normal."""
    for photo in seen:
        workspace.db.run("UPDATE photos SET unseen = ?1 WHERE id = ?2 AND unseen != ?1", [unseen, photo.id])
    settle(workspace, *{photo.specimen_id for photo in seen})


def with_uid(workspace: Workspace, uid: str | None) -> Label | None:
    return next(iter(_where(workspace, "uid = ?", uid)), None)


def with_ids(workspace: Workspace, ids: Iterable[int]) -> list[Label]:
    return _where(workspace, "id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))


def history(workspace: Workspace, *specimen_ids: int) -> list[Label]:
    """Every row about these specimens, oldest first."""
    own = "SELECT id FROM photos WHERE specimen_id IN (SELECT value FROM json_each(?))"
    return _where(workspace, f"photo_id IN ({own})", json.dumps(specimen_ids))


def verdicts_of(workspace: Workspace, ids: Iterable[int]) -> list[str]:
    sql = "SELECT DISTINCT verdict FROM labels WHERE id IN (SELECT value FROM json_each(?))"
    return workspace.db.column(sql, [json.dumps(list(ids))])


def last_id(workspace: Workspace) -> int:
    return workspace.db.value("SELECT max(id) FROM labels") or 0


def _where(workspace: Workspace, condition: str, value: object) -> list[Label]:
    rows = workspace.db.rows(f"SELECT * FROM labels WHERE {condition} ORDER BY id", [value])
    return [Label(**row | {column: json.loads(row[column]) for column in JSON_COLUMNS}) for row in rows]
