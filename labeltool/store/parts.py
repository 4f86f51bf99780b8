"""The parts that the line has sorted, in the order that they came."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from labeltool.line_records import Bin, Part
from labeltool.records import Photo
from labeltool.store import photos
from labeltool.store.workspace import Workspace

PREVIEWS_KEPT = 200


@dataclass(frozen=True)
class SortedPart:
    part: Part
    photos: tuple[Photo, ...]
    """Its views, the measured ones first. Most good parts have none."""
    preview: bytes | None = field(repr=False)
    """A small JPEG of the first view. Only the latest parts have one."""


def has(workspace: Workspace, part: Part) -> bool:
    return workspace.db.value("SELECT 1 FROM parts WHERE uid = ?", [part.uid]) is not None


def add(workspace: Workspace, part: Part, views: Sequence[Photo], preview: bytes | None, photo_bytes: int) -> None:
    db, day = workspace.db, datetime.fromisoformat(part.at).astimezone().date().isoformat()
    with db.writing():
        part_id = db.run("INSERT INTO parts VALUES (NULL, ?, ?, ?)", [part.uid, part.bin, part.model_dump_json()])
        for view, photo in enumerate(views):
            db.run("INSERT INTO part_photos VALUES (?, ?, ?)", [part_id, view, photo.id])
        if preview:
            db.run("INSERT INTO part_previews VALUES (?, ?)", [part_id, preview])
        db.run("DELETE FROM part_previews WHERE part_id <= ?", [part_id - PREVIEWS_KEPT])
        db.run(
            """INSERT INTO part_tallies VALUES (?, ?, 1, ?)
               ON CONFLICT DO UPDATE SET parts = parts + 1, photo_bytes = photo_bytes + excluded.photo_bytes""",
            [day, part.bin, photo_bytes],
        )


def counts(workspace: Workspace, since: date) -> dict[Bin, int]:
    rows = workspace.db.rows(
        "SELECT bin, sum(parts) AS parts FROM part_tallies WHERE day >= ? GROUP BY bin", [since.isoformat()]
    )
    return dict.fromkeys(Bin, 0) | {Bin(row["bin"]): row["parts"] for row in rows}


def photo_bytes(workspace: Workspace, of: Bin) -> int:
    return workspace.db.value("SELECT sum(photo_bytes) FROM part_tallies WHERE bin = ?", [of]) or 0


def series(workspace: Workspace, count: int) -> list[Part]:
    """The latest, oldest first."""
    rows = workspace.db.column("SELECT part FROM parts ORDER BY id DESC LIMIT ?", [count])
    return [Part.model_validate_json(row) for row in reversed(rows)]


def latest(workspace: Workspace, count: int, only: Bin | None) -> list[SortedPart]:
    """Newest first."""
    rows = workspace.db.rows(
        f"""SELECT id, part, jpeg FROM parts LEFT JOIN part_previews ON part_id = id
            {"WHERE bin = :bin" if only else ""} ORDER BY id DESC LIMIT :count""",
        {"bin": only, "count": count},
    )
    return [
        SortedPart(Part.model_validate_json(row["part"]), _views(workspace, row["id"]), row["jpeg"]) for row in rows
    ]


def _views(workspace: Workspace, part_id: int) -> tuple[Photo, ...]:
    ids = workspace.db.column("SELECT photo_id FROM part_photos WHERE part_id = ? ORDER BY view", [part_id])
    return tuple(photos.get(workspace, photo_id) for photo_id in ids)
