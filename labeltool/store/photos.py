"""Original photos, kept byte for byte under their hash."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.records import Photo, now
from labeltool.store.files import write_whole
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import PhotoInfo, examine

COLUMNS = "photos.id, sha256, suffix, photos.name, width, height, specimen_id"
PAGE = 1000


@dataclass(frozen=True)
class Original:
    """A file that decodes and is safely on the disk, whether or not the database knows it yet."""

    sha256: str
    info: PhotoInfo


def keep_original(workspace: Workspace, data: bytes) -> Original:
    return _keep(workspace, data, hashlib.sha256(data).hexdigest())


def keep_or_find(
    workspace: Workspace, data: bytes, *, expected: str | None, on_mend: Callable[[], object]
) -> Original | Photo:
    """A photo that is already here is not decoded again, but its stored copy is mended if need be.

    `expected` is the SHA-256 that the file must have.
    """
    sha256 = hashlib.sha256(data).hexdigest()
    if expected and sha256 != expected:
        raise BadPhotoError("The file with this name is not the photo that was labelled: its sha256 differs.")
    known = by_hash(workspace, [sha256]).get(sha256)
    if known and known.sha256 == sha256 and _write_unless_there(path_of(workspace, known), data):
        on_mend()
    return known or _keep(workspace, data, sha256)


def path_of(workspace: Workspace, photo: Photo) -> Path:
    return path_for(workspace, photo.sha256, photo.suffix)


def path_for(workspace: Workspace, sha256: str, suffix: str) -> Path:
    return workspace.originals / sha256[:2] / f"{sha256}{suffix}"


def read_original(workspace: Workspace, photo: Photo) -> bytes:
    """Checked against its hash, so that nobody labels, trains on or exports another picture in its place."""
    try:
        data = path_of(workspace, photo).read_bytes()
    except FileNotFoundError as error:
        raise BadPhotoError(f"The stored copy of {photo.name} is missing. Import that photo again.") from error
    if hashlib.sha256(data).hexdigest() != photo.sha256:
        raise BadPhotoError(f"The stored copy of {photo.name} is damaged. Import that photo again.")
    return data


def insert(workspace: Workspace, original: Original, name: str, specimen_id: int) -> None:
    info = original.info
    workspace.db.run(
        "INSERT INTO photos (sha256, suffix, name, width, height, specimen_id, added_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [original.sha256, info.suffix, name, info.width, info.height, specimen_id, now()],
    )


def add_name(workspace: Workspace, photo: Photo, name: str) -> None:
    workspace.db.run("INSERT OR IGNORE INTO photo_names VALUES (?, ?, ?)", [base_name(name), name, photo.id])


def get(workspace: Workspace, photo_id: int) -> Photo:
    found = _where(workspace, "id = ?", photo_id)
    if not found:
        raise LabeltoolError("That photo is not in this workspace. Reload the page.")
    return found[0]


def with_hash(workspace: Workspace, sha256: str) -> Photo | None:
    return next(iter(_where(workspace, "sha256 = ?", sha256)), None)


def of_specimens(workspace: Workspace, specimen_ids: Iterable[int]) -> list[Photo]:
    return _where(workspace, "specimen_id IN (SELECT value FROM json_each(?))", json.dumps(list(specimen_ids)))


def every(workspace: Workspace) -> list[Photo]:
    return _where(workspace, "id > ?", 0)


def last_id(workspace: Workspace) -> int:
    return workspace.db.value("SELECT max(id) FROM photos") or 0


def count(workspace: Workspace) -> int:
    return workspace.db.value("SELECT count(*) FROM photos")


def by_hash(workspace: Workspace, hashes: Iterable[str]) -> dict[str, Photo]:
    """The hash of an exported copy finds its original."""
    rows = workspace.db.tuples(
        f"""SELECT value, {COLUMNS} FROM json_each(?) JOIN photos ON photos.id = coalesce(
                (SELECT id FROM photos WHERE sha256 = value),
                (SELECT photo_id FROM exported_copies WHERE sha256 = value)
            )""",
        [json.dumps(list(hashes))],
    )
    return {sha256: Photo(*columns) for sha256, *columns in rows}


def note_copies(workspace: Workspace, photo_ids: Mapping[str, int]) -> None:
    """By the hash of the exported copy."""
    workspace.db.run(
        "INSERT OR IGNORE INTO exported_copies SELECT key, value FROM json_each(?)", [json.dumps(photo_ids)]
    )


def namesakes(workspace: Workspace, *names: str) -> list[tuple[str, Photo]]:
    """The photos that ever came under these file names, in any folder, each with the full name that it had then."""
    rows = workspace.db.tuples(
        f"""SELECT photo_names.name, {COLUMNS} FROM photo_names JOIN photos ON id = photo_id
            WHERE base IN (SELECT value FROM json_each(?))""",
        [json.dumps(list(map(base_name, names)))],
    )
    return [(row[0], Photo(*row[1:])) for row in rows]


def base_names(workspace: Workspace) -> list[str]:
    return workspace.db.column("SELECT DISTINCT base FROM photo_names")


def base_name(name: str) -> str:
    return name.rpartition("/")[2].casefold()


def _where(workspace: Workspace, condition: str, value: object) -> list[Photo]:
    return [
        Photo(*row)
        for row in workspace.db.tuples(f"SELECT {COLUMNS} FROM photos WHERE {condition} ORDER BY id", [value])
    ]


def _keep(workspace: Workspace, data: bytes, sha256: str) -> Original:
    info = examine(data, hash_every_pixel=bool(workspace.setting("hash every pixel")))
    _write_unless_there(path_for(workspace, sha256, info.suffix), data)
    return Original(sha256, info)


def _write_unless_there(path: Path, data: bytes) -> bool:
    """Return whether it had to be written."""
    if needed := not path.is_file() or path.read_bytes() != data:
        write_whole(path, data)
    return needed
