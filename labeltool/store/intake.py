"""What import, export and the watched folder ask of the database, for many photos at once."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from labeltool.records import Specimen, Split, now
from labeltool.store import specimens
from labeltool.store.photos import PAGE
from labeltool.store.workspace import Workspace


class Home(NamedTuple):
    """The specimen that a photo is filed under."""

    specimen_id: int
    name: str | None
    group: str | None
    split: Split
    superseded: bool
    is_blank: bool
    """It has no other photo, and nobody has said anything about it yet."""


class WatchedFile(NamedTuple):
    path: str
    problem: str | None
    at: str


def homes(workspace: Workspace, photo_ids: Iterable[int]) -> dict[int, Home]:
    rows = workspace.db.tuples(
        """SELECT photos.id, specimen_id, specimens.name, group_name, split, superseded_by IS NOT NULL,
                  NOT EXISTS (SELECT 1 FROM labels WHERE photo_id = photos.id)
                  AND (SELECT count(*) FROM photos WHERE specimen_id = specimens.id) = 1
           FROM json_each(?) JOIN photos ON photos.id = value JOIN specimens ON specimens.id = specimen_id""",
        [json.dumps(list(photo_ids))],
    )
    return {row[0]: Home._make(row[1:]) for row in rows}


def current_specimens(workspace: Workspace) -> Iterator[tuple[float, list[Specimen]]]:
    """Those that no retake has superseded, a page at a time, each with how far through them it lies."""
    last = workspace.db.value("SELECT max(id) FROM specimens") or 0
    for start in range(0, last, PAGE):
        ids = workspace.db.column(
            "SELECT id FROM specimens WHERE id > ?1 AND id <= ?1 + ?2 AND +superseded_by IS NULL ORDER BY id",
            [start, PAGE],
        )
        yield start / last, specimens.load(workspace, ids)


def watched_states(workspace: Workspace, paths: Iterable[str]) -> dict[str, str]:
    """How each file stood when it was last taken or refused."""
    return dict(
        workspace.db.tuples(
            "SELECT path, state FROM watched_files WHERE path IN (SELECT value FROM json_each(?))",
            [json.dumps(list(paths))],
        )
    )


def note_watched(workspace: Workspace, path: str, state: str, problem: str | None) -> None:
    workspace.db.run("INSERT OR REPLACE INTO watched_files VALUES (?, ?, ?, ?)", [path, state, problem, now()])


def latest_watched(workspace: Workspace, count: int) -> list[WatchedFile]:
    rows = workspace.db.tuples("SELECT path, problem, at FROM watched_files ORDER BY at DESC LIMIT ?", [count])
    return list(map(WatchedFile._make, rows))
