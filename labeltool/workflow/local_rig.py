"""Run a rig on this computer for as long as the app runs."""

import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from labeltool import processes
from labeltool.errors import RigError
from labeltool.rig.client import RigClient, is_running
from labeltool.rig.messages import Status
from labeltool.store.workspace import Workspace

CAMERA_SETTING = "camera"
START_WAIT_S = 60

_started: dict[Path, subprocess.Popen[bytes]] = {}
_changing = threading.RLock()


def camera_of(workspace: Workspace) -> str | None:
    return workspace.setting(CAMERA_SETTING)


def is_simulated(workspace: Workspace) -> bool:
    running = status(workspace)
    return bool(running and running.simulated)


def has_camera(workspace: Workspace) -> bool:
    running = status(workspace)
    return bool(running.camera if running else camera_of(workspace))


def status(workspace: Workspace) -> Status | None:
    try:
        return RigClient(workspace.rig).status()
    except RigError:
        return None


def start(workspace: Workspace) -> None:
    """With the camera that was last chosen. A rig that is already running is left alone."""
    with _changing:
        if not is_running(workspace.rig):
            _launch(workspace, camera_of(workspace))


def use_camera(workspace: Workspace, source: str) -> None:
    """Restart the rig with another camera, and remember it."""
    if not source:
        raise RigError("Say which camera, address or folder to use.")
    with _changing:
        stop(workspace)
        if status(workspace):
            raise RigError("The rig was started by a command. Stop it there to choose its camera here.")
        _launch(workspace, source)
        workspace.set_setting(CAMERA_SETTING, source)


def stop(workspace: Workspace) -> None:
    """Stop the rig, if this process started it."""
    with _changing:
        if process := _started.pop(workspace.folder, None):
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            process.wait()


def _launch(workspace: Workspace, source: str | None) -> None:
    log = workspace.cache / "rig.log"
    camera = [f"--camera={source}"] if source else []
    process = processes.start(["labeltool", "-w", str(workspace.folder), "rig", *camera], log)
    _started[workspace.folder] = process
    deadline = time.monotonic() + START_WAIT_S
    while status(workspace) is None:
        if process.poll() is not None or time.monotonic() > deadline:
            stop(workspace)
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2].removeprefix("Error: ")
            raise RigError(f"The rig did not start. {last_words}")
        time.sleep(0.05)
