"""Write files so that a reader sees all of one or none of it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4


def write_whole(path: Path, data: bytes, *, durable: bool = True, private: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing_whole(path, durable=durable, private=private) as file:
        file.write(data)


@contextmanager
def writing_whole(path: Path, *, durable: bool = True, private: bool = False) -> Iterator[BinaryIO]:
    """A `durable` file is on the disk at the end. Outside Windows, only its owner can read a `private` one."""
    draft = draft_beside(path)
    try:
        with open(draft, "wb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(draft, path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)  # The draft's name means nothing to whoever reads the message.
        raise
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        sync_folder(path.parent)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses for as long as anyone is reading the old file, be it our other process or a virus scanner."""
    for wait_s in (0.01, 0.05, 0.2, 1):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(wait_s)
    draft.replace(path)


def draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid4().hex}.part")


def sync_folder(folder: Path) -> None:
    """Make a rename in this folder survive a power cut. Windows cannot open a folder, and journals renames itself."""
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
