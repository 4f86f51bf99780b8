"""Arrays that can be computed again, kept in the workspace's cache folder."""

import io
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from labeltool.records import Photo, Progress, unheard
from labeltool.store.files import write_whole
from labeltool.store.workspace import Workspace
from labeltool.vision.prepare import REVISION

BUDGET_BYTES = 5 * 10**9


def path_for(workspace: Workspace, kind: str, photo: Photo) -> Path:
    return workspace.cache / f"{kind}-{REVISION}-{workspace.setup.framing}" / photo.sha256[:2] / f"{photo.sha256}.npz"


def save(path: Path, array: NDArray[Any], facts: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, array=array, facts=to_json(facts))
    write_whole(path, buffer.getvalue(), durable=False)


def load(path: Path) -> tuple[NDArray[Any], dict[str, Any]] | None:
    """None if it is missing or damaged."""
    try:
        with np.load(io.BytesIO(path.read_bytes())) as stored:
            return stored["array"], from_json(stored["facts"].item())
    except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
        return None


def trim(
    workspace: Workspace, *, keep: Iterable[Photo], budget_bytes: int = BUDGET_BYTES, progress: Progress = unheard
) -> None:
    """Delete the oldest arrays until the budget is met, apart from those of the photos to `keep`."""
    kept, files = {photo.sha256 for photo in keep}, {}
    for path in workspace.cache.glob("*/*/*.npz"):
        progress(0, "Tidying the cache")
        with suppress(FileNotFoundError):
            files[path] = path.stat()
    excess = sum(stat.st_size for stat in files.values()) - budget_bytes
    for path in sorted(files, key=lambda path: files[path].st_mtime):
        if excess > 0 and path.stem not in kept:
            with suppress(PermissionError):  # Windows cannot delete a file that is being read.
                path.unlink(missing_ok=True)
                excess -= files[path].st_size
