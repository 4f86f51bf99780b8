"""What models said: each version's reading of a photo, and the rig's captures."""

import json
from collections.abc import Iterable, Mapping

from labeltool.records import Call, Capture, Photo, Reading
from labeltool.store import photos
from labeltool.store.tickets import ticket_of
from labeltool.store.workspace import Workspace


def save(workspace: Workspace, readings: Mapping[int, Reading]) -> None:
    """`readings` are by photo id."""
    with workspace.db.writing():
        for photo_id, reading in readings.items():
            workspace.db.run(
                "INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?, ?)",
                [photo_id, reading.version, reading.verdict, reading.score, reading.model_dump_json()],
            )


def saved(workspace: Workspace, version: str, photo_ids: Iterable[int]) -> dict[int, Reading]:
    rows = workspace.db.rows(
        "SELECT photo_id, reading FROM readings WHERE version = ? AND photo_id IN (SELECT value FROM json_each(?))",
        [version, json.dumps(list(photo_ids))],
    )
    return {row["photo_id"]: Reading.model_validate_json(row["reading"]) for row in rows}


def calls(workspace: Workspace, version: str, photo_ids: Iterable[int]) -> dict[int, Call]:
    """Quicker than `saved`, where the verdict and score are enough."""
    rows = workspace.db.tuples(
        """SELECT photo_id, verdict, score FROM readings
           WHERE version = ? AND photo_id IN (SELECT value FROM json_each(?))""",
        [version, json.dumps(list(photo_ids))],
    )
    return {photo_id: Call(verdict=verdict, score=score) for photo_id, verdict, score in rows}


def forget(workspace: Workspace, version: str) -> None:
    workspace.db.run("DELETE FROM readings WHERE version = ?", [version])


def add_capture(workspace: Workspace, photo: Photo, capture: Capture, *, sorted_to: str | None = None) -> None:
    """`sorted_to` is the bin that the line put a part in."""
    ticket = ticket_of(capture)
    wetted_at = ticket.wetted_at and ticket.wetted_at.isoformat()
    circumstances = [ticket.operator, ticket.lot_id, ticket.profile, wetted_at, ticket.timing, sorted_to]
    workspace.db.run(
        """INSERT OR IGNORE INTO captures
           (uid, photo_id, capture, operator, lot_id, profile, wetted_at, timing, sorted_to)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [capture.uid, photo.id, capture.model_dump_json(), *circumstances],
    )
    if ticket.lot_id:  # A photo that was here before has been read without this lot's chart.
        workspace.db.run("DELETE FROM readings WHERE photo_id = ?", [photo.id])


def has_capture(workspace: Workspace, uid: str) -> bool:
    return bool(workspace.db.value("SELECT 1 FROM captures WHERE uid = ?", [uid]))


def latest_capture(workspace: Workspace, photo: Photo) -> Capture | None:
    stored = workspace.db.value("SELECT capture FROM captures WHERE photo_id = ? ORDER BY rowid DESC", [photo.id])
    return Capture.model_validate_json(stored) if stored else None


def photo_of_capture(workspace: Workspace, uid: str) -> Photo:
    return photos.get(workspace, workspace.db.value("SELECT photo_id FROM captures WHERE uid = ?", [uid]) or 0)


def captures_of(workspace: Workspace, specimen_id: int) -> list[Capture]:
    captures = workspace.db.column(
        "SELECT capture FROM captures JOIN photos ON id = photo_id WHERE specimen_id = ?", [specimen_id]
    )
    return [Capture.model_validate_json(capture) for capture in captures]
