"""The one workspace that this process serves, and the worker and rig that run beside it."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache

from labeltool.errors import LabeltoolError
from labeltool.store.workspace import Workspace, default_folder
from labeltool.workflow import background, local_rig, queue

logger = logging.getLogger(__name__)


def has_workspace() -> bool:
    return Workspace.exists(default_folder())


@cache
def current() -> Workspace:
    return Workspace(default_folder())


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    if has_workspace():
        threading.Thread(target=_start_processes, daemon=True).start()
    yield
    with suppress(LabeltoolError):
        local_rig.stop(current())


def _start_processes() -> None:
    try:
        background.get_ready(current())
        queue.refresh(current())
        if local_rig.camera_of(current()):
            local_rig.start(current())
    except (LabeltoolError, OSError) as error:
        logger.warning("%s", error)
