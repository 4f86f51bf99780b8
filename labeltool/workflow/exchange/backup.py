"""Back a workspace up while people work, and restore it into a new folder."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from labeltool.errors import LabeltoolError, StoreError
from labeltool.records import Progress, Record, Role, now, staged, unheard
from labeltool.store import audit, backups
from labeltool.store.backups import Contents
from labeltool.store.database import DamagedError
from labeltool.store.files import draft_beside, sync_folder, writing_whole
from labeltool.store.workspace import DATABASE, FOLDERS, Workspace
from labeltool.workflow import rights
from labeltool.workflow.exchange.verify import Health, verify

LAST_SETTING = "last backup"


class Backup(Record):
    path: Path
    made_at: str
    size_bytes: int

    @property
    def size(self) -> str:
        return f"{self.size_bytes / 1e6:,.1f} MB"


def last_backup(workspace: Workspace) -> Backup | None:
    said = workspace.setting(LAST_SETTING)
    return Backup.model_validate_json(said) if said else None


def usual_folder(workspace: Workspace) -> Path:
    """Where the last backup went, else beside the workspace."""
    last = last_backup(workspace)
    return last.path.parent if last else workspace.folder.with_name(f"{workspace.folder.name}-backups")


def dated_name(workspace: Workspace) -> str:
    return f"{workspace.folder.name}-{datetime.now():%Y-%m-%d-%H%M%S}.zip"


def back_up(workspace: Workspace, path: Path | None = None, progress: Progress = unheard) -> tuple[Backup, Health]:
    """To this file, or to a dated one in this folder. Damage is reported, and does not stop the rest being saved."""
    rights.require(workspace, Role.ADMINISTRATOR)
    path, made_at = _target(workspace, path), now()
    progress(0, "Copying the database")
    with _scratch(path.parent) as scratch, backups.frozen(workspace, scratch) as still:
        health = verify(still, staged(progress, 0, 0.4))
        contents = Contents(made_at=made_at, faults=tuple(fault.item for fault in health.faults))
        with writing_whole(path, private=True) as file:
            backups.pack(still, contents, file, staged(progress, 0.4, 1))
    made = Backup(path=path, made_at=made_at, size_bytes=path.stat().st_size)
    with suppress(StoreError), workspace.db.writing():  # A full disk is a good reason for a backup, which is now made.
        workspace.set_setting(LAST_SETTING, made.model_dump_json())
        audit.note(workspace, "made a backup", str(path))
    return made, health


def restore(path: Path, folder: Path, progress: Progress = unheard, *, asked_in: Workspace | None = None) -> Health:
    """The workspace appears only once it has been checked. Any faults that it has were there before the backup."""
    if asked_in:
        rights.require(asked_in, Role.ADMINISTRATOR)
    _check_free(folder)
    with _scratch(folder) as draft:
        contents = backups.unpack(path, draft, staged(progress, 0, 0.7))
        health = _checked(draft, contents, path, staged(progress, 0.7, 1))
        _begin_anew(Workspace(draft), f"{path.name}, made at {contents.made_at}", asked_in)
        _check_free(folder)
        for name in backups.NAMES:
            if (draft / name).exists():
                (draft / name).rename(folder / name)
    sync_folder(folder)
    return health


def _target(workspace: Workspace, path: Path | None) -> Path:
    if path is None or path.is_dir():
        path = (path or usual_folder(workspace)) / dated_name(workspace)
    if path.exists():
        raise LabeltoolError(f"{path} is already there, so it was left alone. Give another name, or a folder.")
    if any(path.resolve().is_relative_to(workspace.folder / name) for name in FOLDERS):
        raise LabeltoolError(f"{path} is among the workspace's own files. Keep a backup elsewhere, on another disk.")
    return path.resolve()


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """Inside the folder, so on the same disk. A folder that was made only for this, and is left empty, goes too."""
    is_new, scratch = not folder.exists(), draft_beside(folder / DATABASE)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        scratch.mkdir(0o700)
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _check_free(folder: Path) -> None:
    if Workspace.exists(folder):
        raise LabeltoolError(f"{folder} is already a workspace, and a restore never overwrites one. Give a new folder.")
    # SQLite would apply a log that another database left behind to this one.
    for name in (*FOLDERS, f"{DATABASE}-wal"):
        if (folder / name).exists():
            raise LabeltoolError(f"{folder} has its own {name!r}, a name that a workspace needs. Give a new folder.")


def _checked(folder: Path, contents: Contents, path: Path, progress: Progress) -> Health:
    try:
        workspace = Workspace(folder)
        with closing(workspace.db):
            health = verify(workspace, progress)
        fresh = sorted({fault.item for fault in health.faults} - set(contents.faults))
    except DamagedError:
        fresh = ["its database"]
    if fresh:
        raise LabeltoolError(f"{path} is damaged, at {fresh[0]}. Nothing was restored. Use another backup.")
    return health


def _begin_anew(workspace: Workspace, origin: str, asked_in: Workspace | None) -> None:
    """New photos will reuse numbers, so a tab that still holds answers for the old ones must be turned away."""
    with closing(workspace.db):
        workspace.set_setting("uid", uuid4().hex)
        audit.note(workspace.acting_as((asked_in or workspace).actor), "restored a backup", origin)
