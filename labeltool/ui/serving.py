"""The one workspace that this process serves, and the worker and rig that run beside it."""

import gc
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from importlib import import_module

import streamlit as st

from labeltool.errors import LabeltoolError
from labeltool.store.workspace import Workspace, default_folder
from labeltool.workflow import background, local_rig, queue
from labeltool.workflow.access import sign_in
from labeltool.workflow.exchange import watching
from labeltool.workflow.sorting import collecting

HEAD_START_S = 1.5
"""For the first page, which the worker and the rig would slow as they load. Whatever needs them sooner starts them."""

logger = logging.getLogger(__name__)


def has_workspace() -> bool:
    return Workspace.exists(default_folder())


@cache
def shared() -> Workspace:
    """With every right: for the app's own chores, and never for what a person asks."""
    return Workspace(default_folder())


def current() -> Workspace:
    """As the person at this page may use it. A new tab starts with the name last used."""
    workspace = sign_in.identify(shared(), st.context.cookies.get(cookie_name()), st.session_state.get("person"))
    st.session_state.person = workspace.actor.name
    return workspace


def cookie_name() -> str:
    """Browsers share cookies between ports, and one computer may serve several workspaces."""
    return f"labeltool-{shared().uid[:12]}"


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    stopped = threading.Event()
    threading.Thread(target=_do_chores, args=[stopped], daemon=True).start()
    yield
    stopped.set()
    with suppress(LabeltoolError):
        local_rig.stop(shared())


def _do_chores(stopped: threading.Event) -> None:
    """They wait for the workspace, which may yet have to be made on the Set-up page."""
    while not _can_open():
        if stopped.wait(1):
            return
    if stopped.wait(HEAD_START_S):
        return
    watching.start(shared())
    threading.Thread(target=_start_processes, daemon=True).start()
    _warm_up()
    collecting.keep_collecting(shared(), stopped)


def _warm_up() -> None:
    """Load what tables and charts need before someone waits for it."""
    for library in ("pandas", "pyarrow", "altair"):
        import_module(library)
    gc.freeze()  # Streamlit collects garbage after every click, and need not look through the libraries.


def _can_open() -> bool:
    with suppress(LabeltoolError):
        return bool(shared())
    return False


def _start_processes() -> None:
    try:
        background.get_ready(shared())
        queue.refresh(shared())
        if local_rig.camera_of(shared()):
            local_rig.start(shared())
    except (LabeltoolError, OSError) as error:
        logger.warning("%s", error)
