"""A set-up that is being worked on. It lives in the cache, so it outlasts a reload or a restart."""

import shutil
from contextlib import suppress
from pathlib import Path

from labeltool.profiles import Profile
from labeltool.store.bundle import digest_of
from labeltool.store.files import write_whole
from labeltool.store.workspace import Setup, Workspace

DRAFT = "draft.json"


def load(workspace: Workspace) -> bytes | None:
    with suppress(FileNotFoundError):
        return (_folder(workspace) / DRAFT).read_bytes()
    return None


def save(workspace: Workspace, draft: bytes) -> None:
    write_whole(_folder(workspace) / DRAFT, draft)


def discard(workspace: Workspace) -> None:
    shutil.rmtree(_folder(workspace), ignore_errors=True)


def keep(workspace: Workspace, data: bytes) -> str:
    """Return the name under which `read` finds it."""
    path = _folder(workspace) / digest_of(data)
    if not path.is_file():
        write_whole(path, data)
    return path.name


def read(workspace: Workspace, name: str) -> bytes:
    return path_of(workspace, name).read_bytes()


def path_of(workspace: Workspace, name: str) -> Path:
    return _folder(workspace) / name


def keep_trial(workspace: Workspace, setup: Setup) -> str:
    """Hand the worker a set-up that is not saved. Return the name under which `trial` finds it."""
    return " ".join(
        keep(workspace, part) for part in (setup.profile.model_dump_json().encode(), setup.reference or b"")
    )


def trial(workspace: Workspace, name: str) -> Setup:
    profile, reference = (read(workspace, part) for part in name.split())
    return Setup(Profile.model_validate_json(profile), reference or None)


def _folder(workspace: Workspace) -> Path:
    return workspace.cache / "draft"
