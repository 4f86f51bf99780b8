"""What the app does unasked: it runs the worker and the rig, watches a folder, and collects the line's parts."""

import gc
import logging
import threading
from contextlib import suppress
from importlib import import_module

from labeltool.errors import LabeltoolError
from labeltool.ui.serving import shared
from labeltool.workflow import background, local_rig, queue
from labeltool.workflow.exchange import watching
from labeltool.workflow.sorting import collecting

logger = logging.getLogger(__name__)


def do_until(stopped: threading.Event) -> None:
    """They wait for the workspace, which may yet have to be made on the Set-up page."""
    while not _can_open():
        if stopped.wait(1):
            return
    watching.start(shared())
    threading.Thread(target=_start_processes, daemon=True).start()
    _warm_up()
    collecting.keep_collecting(shared(), stopped)


def finish() -> None:
    with suppress(LabeltoolError):
        local_rig.stop(shared())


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
