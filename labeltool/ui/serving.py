"""The one workspace that this process serves, and the worker and rig that run beside it."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache

import streamlit as st

from labeltool.errors import LabeltoolError
from labeltool.records import Actor
from labeltool.store.workspace import Workspace, default_folder, default_person
from labeltool.workflow import background, local_rig, queue

PERSON_SETTING = "person"

logger = logging.getLogger(__name__)


def has_workspace() -> bool:
    return Workspace.exists(default_folder())


@cache
def shared() -> Workspace:
    """With every right: for the app's own chores, and never for what a person asks."""
    return Workspace(default_folder())


def current() -> Workspace:
    """As the person at this page may use it. A new tab starts with the name last used."""
    name = st.session_state.setdefault("person", shared().setting(PERSON_SETTING) or default_person())
    return shared().acting_as(Actor(name))


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    if has_workspace():
        threading.Thread(target=_start_processes, daemon=True).start()
    yield
    with suppress(LabeltoolError):
        local_rig.stop(shared())


def _start_processes() -> None:
    try:
        background.get_ready(shared())
        queue.refresh(shared())
        if local_rig.camera_of(shared()):
            local_rig.start(shared())
    except (LabeltoolError, OSError) as error:
        logger.warning("%s", error)
