"""Original photos, kept byte for byte under their hash."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.records import Photo, now
from labeltool.store.files import write_whole
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import PhotoInfo, examine

COLUMNS = "photos.id, sha256, suffix, photos.name, width, height, specimen_id"


@dataclass(frozen=True)
class Original:
    """A file that decodes and is safely on the disk, whether or not the database knows it yet."""

    sha256: str
    info: PhotoInfo


def keep_original(workspace: Workspace, data: bytes, *, expected: str | None = None) -> Original:
    """`expected` is the SHA-256 that the file must have."""
    sha256 = hashlib.sha256(data).hexdigest()
    if expected and sha256 != expected:
        raise BadPhotoError("The file with this name is not the photo that was labelled: its sha256 differs.")
    original = Original(sha256, examine(data))
    path = _path(workspace, original.sha256, original.info.suffix)
    if not path.is_file() or path.read_bytes() != data:
        write_whole(path, data)
    return original


def path_of(workspace: Workspace, photo: Photo) -> Path:
    return _path(workspace, photo.sha256, photo.suffix)


def read_original(workspace: Workspace, photo: Photo) -> bytes:
    try:
        return path_of(workspace, photo).read_bytes()
    except FileNotFoundError as error:
        raise BadPhotoError(f"The stored copy of {photo.name} is missing. Import that photo again.") from error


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


def namesakes(workspace: Workspace, name: str) -> list[tuple[str, Photo]]:
    """The photos that ever came under this file name, in any folder, each with the full name that it had then."""
    rows = workspace.db.rows(
        f"SELECT photo_names.name AS known_as, {COLUMNS} FROM photo_names JOIN photos ON id = photo_id WHERE base = ?",
        [base_name(name)],
    )
    return [(row.pop("known_as"), Photo(**row)) for row in rows]


def base_name(name: str) -> str:
    return PurePosixPath(name).name.casefold()


def _where(workspace: Workspace, condition: str, value: object) -> list[Photo]:
    rows = workspace.db.rows(f"SELECT {COLUMNS} FROM photos WHERE {condition} ORDER BY id", [value])
    return [Photo(**row) for row in rows]


def _path(workspace: Workspace, sha256: str, suffix: str) -> Path:
    return workspace.originals / sha256[:2] / f"{sha256}{suffix}"
