"""What the models see of each stored photo. It is computed once and cached."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from labeltool.errors import BadPhotoError
from labeltool.profiles import Profile
from labeltool.records import Photo, Prepared, Progress, Region, unheard
from labeltool.store import photos
from labeltool.store.workspace import Workspace
from labeltool.vision.prepare import Preparer
from labeltool.workflow import cache

THREADS = min(8, os.cpu_count() or 1)

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], *, threads: int = THREADS) -> Iterator[Result]:
    """In order, and only a few ahead of the reader, so that stopping is quick and memory stays flat."""
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[Result]] = deque()
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) == 8 * threads:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def preparer_for(workspace: Workspace) -> Preparer:
    return _preparer(workspace.profile, workspace.reference)


def prepared(workspace: Workspace, photo: Photo) -> Prepared:
    """A stored photo that has gone missing or been damaged is a problem, like one with no cartridge in it."""
    if found := cache.load(_path(workspace, photo)):
        pixels, facts = found
        return Prepared(pixels, tuple(Region(**region) for region in facts["regions"]), facts["problem"])
    preparer = preparer_for(workspace)
    try:
        fresh = preparer.prepare(photos.read_original(workspace, photo))
    except BadPhotoError as error:
        return Prepared(np.zeros((*preparer.shape, 3), np.uint8), (), str(error))
    cache.save(_path(workspace, photo), fresh.pixels, {"regions": fresh.regions, "problem": fresh.problem})
    return fresh


def prepare_missing(workspace: Workspace, wanted: Sequence[Photo], progress: Progress = unheard) -> None:
    missing = [photo for photo in wanted if not _path(workspace, photo).is_file()]
    for done, _ in enumerate(in_threads(lambda photo: prepared(workspace, photo), missing), 1):
        progress(done / len(missing), f"Preparing photo {done} of {len(missing)}")


@lru_cache(maxsize=4)
def _preparer(profile: Profile, reference: bytes | None) -> Preparer:
    return Preparer(profile, reference)


def _path(workspace: Workspace, photo: Photo) -> Path:
    return cache.path_for(workspace, "prepared", photo)
