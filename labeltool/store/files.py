"""Write files so that a reader sees all of one or none of it."""

import os
from pathlib import Path
from uuid import uuid4


def write_whole(path: Path, data: bytes, *, durable: bool = True, private: bool = False) -> None:
    """A `durable` file is on the disk before this returns. Only its owner can read a `private` one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        draft.touch(0o600 if private else 0o666)
        with draft.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a rename in this folder survive a power cut. Windows cannot open a folder, and journals renames itself."""
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
