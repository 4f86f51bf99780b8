"""Trained versions, and which of them is on the rig."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from labeltool.errors import LabeltoolError
from labeltool.records import Call
from labeltool.store.bundle import MANIFEST, Bundle, Manifest, digest_of, write_folder
from labeltool.store.workspace import Workspace

CHART = "chart"
"""The pad reader before any labels. It is made from the profile when it is needed, and so lives in the cache."""


@dataclass(frozen=True)
class Version:
    name: str
    digest: str
    recipe: str
    label_count: int
    created_at: str


def every(workspace: Workspace) -> list[Version]:
    """Newest first."""
    rows = workspace.db.rows("SELECT name, digest, recipe, label_count, created_at FROM versions ORDER BY id DESC")
    return [Version(**row) for row in rows]


def newest(workspace: Workspace) -> str | None:
    return workspace.db.value("SELECT name FROM versions ORDER BY id DESC LIMIT 1")


def live(workspace: Workspace) -> str | None:
    """The trained version that was last put on the rig."""
    return workspace.db.value("SELECT nullif(version, ?) FROM pushes ORDER BY id DESC LIMIT 1", [CHART])


def next_name(workspace: Workspace) -> str:
    return f"v{workspace.db.value('SELECT count(*) FROM versions') + 1}"


def folder_of(workspace: Workspace, name: str) -> Path:
    return workspace.cache / f"{CHART}-{workspace.setup.framing}" if name == CHART else workspace.versions / name


def chart_is_made(workspace: Workspace) -> bool:
    return folder_of(workspace, CHART).is_dir()


def add(workspace: Workspace, manifest: Manifest, files: Mapping[str, bytes], unseen: Mapping[int, Call]) -> None:
    """The folder is whole before the database names it. `unseen` is what `held_out` will give."""
    written = manifest.model_dump_json(indent=1).encode()
    like = folder_of(workspace, last) if (last := newest(workspace)) else None
    write_folder(folder_of(workspace, manifest.name), {MANIFEST: written, **files}, like=like)
    if manifest.name == CHART:
        return
    with workspace.db.writing():
        workspace.db.run(
            "INSERT INTO versions (name, digest, recipe, label_count, created_at) VALUES (?, ?, ?, ?, ?)",
            [manifest.name, digest_of(written), manifest.recipe.name, len(manifest.label_ids), manifest.created_at],
        )
        for photo_id, call in unseen.items():
            workspace.db.run(
                "INSERT INTO held_out VALUES (?, ?, ?, ?)", [manifest.name, photo_id, call.verdict, call.score]
            )


def digest(workspace: Workspace, name: str) -> str | None:
    return workspace.db.value("SELECT digest FROM versions WHERE name = ?", [name])


def bundle(workspace: Workspace, name: str) -> Bundle:
    expected = digest(workspace, name)
    if expected is None and name != CHART:
        names = ", ".join(version.name for version in every(workspace))
        remedy = f"Choose from {names}." if names else "Train one first."
        raise LabeltoolError(f"There is no version {name}. {remedy}")
    return Bundle.in_folder(folder_of(workspace, name), expected)


def held_out(workspace: Workspace, name: str) -> dict[int, Call]:
    """By photo id: what the version would have said of its training photos, had it not seen their labels."""
    rows = workspace.db.rows("SELECT photo_id, verdict, score FROM held_out WHERE version = ?", [name])
    return {row["photo_id"]: Call(**row) for row in rows}
