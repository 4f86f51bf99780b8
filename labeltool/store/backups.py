"""A workspace as one zip file, and back."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from copy import copy
from pathlib import Path
from typing import IO, Literal

from pydantic import Field, ValidationError

from labeltool.errors import LabeltoolError
from labeltool.records import Progress, Record
from labeltool.store import checks, photos, versions
from labeltool.store.database import Database, snapshot
from labeltool.store.files import sync_folder
from labeltool.store.migrations import SCHEMA
from labeltool.store.workspace import DATABASE, FOLDERS, Workspace

CONTENTS = "labeltool-backup.json"
NAMES = (*FOLDERS, DATABASE)
"""All that a restore puts in a folder. The database comes last, because it makes the folder a workspace."""


class Contents(Record):
    format: Literal[1] = 1
    made_at: str
    faults: tuple[str, ...]
    """What was already damaged when the backup was made."""
    files: int = 0
    same_as: dict[str, str] = Field(default_factory=dict)
    """Files that are stored once, under another name: versions share their backbone."""


@contextmanager
def frozen(workspace: Workspace, scratch: Path) -> Iterator[Workspace]:
    """The workspace as it is now. Its databases are copied into `scratch`; its photos and versions never change.

    The rig's outbox goes first, so that a capture on its way to the workspace is in one copy or the other.
    """
    for source in (*workspace.rig.glob("*.db"), workspace.db.path):
        target = scratch / source.relative_to(workspace.folder)
        target.parent.mkdir(exist_ok=True)
        snapshot(source, target)
    still = copy(workspace)
    still.db = Database(scratch / DATABASE, SCHEMA)
    with closing(still.db):
        yield still


def pack(still: Workspace, contents: Contents, file: IO[bytes], progress: Progress) -> None:
    scratch, total = still.db.path.parent, max(checks.count_originals(still), 1)
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for path in (*scratch.glob("rig/*.db"), still.db.path):
            archive.write(path, path.relative_to(scratch), zipfile.ZIP_DEFLATED, 1)
        for done, (sha256, suffix) in enumerate(checks.originals(still)):
            if done % 20 == 0:
                progress(done / total, f"Copying photo {done + 1:,} of {total:,}")
            path = photos.path_for(still, sha256, suffix)
            if (name := path.relative_to(still.folder).as_posix()) not in archive.NameToInfo and path.is_file():
                archive.write(path, name)
        same_as = _pack_versions(still, archive)
        listed = contents.model_copy(update={"files": len(archive.infolist()), "same_as": same_as})
        archive.writestr(CONTENTS, listed.model_dump_json(indent=1))


def unpack(path: Path, folder: Path, progress: Progress) -> Contents:
    """Each file is checked against its checksum, and is on the disk when this returns."""
    with _opened(path) as archive:
        contents = Contents.model_validate_json(archive.read(CONTENTS))
        members = [one for one in archive.infolist() if one.filename != CONTENTS and not one.is_dir()]
        if len(members) != contents.files or DATABASE not in archive.NameToInfo:
            raise zipfile.BadZipFile("files have been added or taken out")
        _check_room(folder, sum(member.file_size for member in members))
        for done, member in enumerate(members):
            if done % 20 == 0:
                progress(done / len(members), f"Restoring file {done + 1:,} of {len(members):,}")
            _sync(Path(archive.extract(member, folder)))
        for name, first in contents.same_as.items():
            _link(_within(folder, first), _within(folder, name))
    for parent, _, _ in os.walk(folder):
        sync_folder(Path(parent))
    return contents


def _pack_versions(still: Workspace, archive: zipfile.ZipFile) -> dict[str, str]:
    firsts, same_as = dict[tuple[str, int, int], str](), {}
    for version in versions.every(still):
        for path in sorted(versions.folder_of(still, version.name).glob("*")):
            name, stat = path.relative_to(still.folder).as_posix(), path.stat()
            first = firsts.setdefault((path.name, stat.st_dev, stat.st_ino), name) if stat.st_nlink > 1 else name
            if first == name:
                archive.write(path, name)
            else:
                same_as[name] = first
    return same_as


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if CONTENTS not in archive.NameToInfo:
                raise LabeltoolError(f"{path} is not a backup of labeltool. Choose a file that `backup` wrote.")
            yield archive
    except ValidationError as error:
        raise LabeltoolError(
            f"{path} is damaged, or was made by a newer labeltool. Upgrade, or use another."
        ) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise LabeltoolError(
            f"{path} is damaged, or is not a backup ({error}). Nothing was restored. Use another backup."
        ) from error


def _check_room(folder: Path, needed: int) -> None:
    if needed > shutil.disk_usage(folder).free:
        raise LabeltoolError(f"The restored workspace needs {needed / 1e6:,.1f} MB. Choose a disk with more room.")


def _within(folder: Path, name: str) -> Path:
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise zipfile.BadZipFile(f"it names {name}, which is outside the workspace")
    return folder / name


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:  # Some file systems have no hard links.
        _sync(shutil.copyfile(source, target))


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
