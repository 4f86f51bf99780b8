"""Choose the rig's cameras and board, and run it on this computer for as long as the app runs."""

import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from labeltool import processes
from labeltool.errors import RigError
from labeltool.records import Role
from labeltool.rig import devices
from labeltool.rig.client import RigClient, is_remote, is_running, local_address
from labeltool.rig.devices import Device
from labeltool.rig.messages import Status
from labeltool.store import audit
from labeltool.store.workspace import Workspace
from labeltool.workflow import rights

CAMERA_SETTING = "camera"
"""A source a line."""
CAMERAS_VARIABLE = "LABELTOOL_CAMERAS"
"""The same, for a rig that is started from here. A source may hold a password, and anyone can read a command line."""
BOARD_SETTING = "board"
MAX_CAMERAS = 6
START_WAIT_S = 60
STOP_WAIT_S = 5

_started: dict[Path, subprocess.Popen[bytes]] = {}
_changing = threading.RLock()


def cameras_of(workspace: Workspace) -> list[str]:
    return (workspace.setting(CAMERA_SETTING) or "").splitlines()


def camera_of(workspace: Workspace) -> str | None:
    return next(iter(cameras_of(workspace)), None)


def port_of(workspace: Workspace) -> str | None:
    return workspace.setting(BOARD_SETTING) or None


def list_cameras(workspace: Workspace) -> list[Device]:
    """This computer's USB cameras, with those that the rig is using. It takes a second or two."""
    chosen = [Device(source, f"Camera {source}") for source in cameras_of(workspace) if source.isdecimal()]
    return sorted({*chosen, *devices.cameras()}, key=lambda camera: int(camera.source))


def list_ports() -> list[Device]:
    return devices.ports()


def is_simulated(workspace: Workspace) -> bool:
    running = status(workspace)
    return bool(running and running.simulated)


def has_camera(workspace: Workspace) -> bool:
    running = status(workspace)
    return bool(running.camera if running else camera_of(workspace) or is_remote(workspace.rig))


def status(workspace: Workspace) -> Status | None:
    try:
        return RigClient(workspace.rig).status()
    except RigError:
        return None


def take_photo(workspace: Workspace, camera: int = 0) -> bytes:
    """A full photo under the rig's light, which is not filed. Cameras are counted from 0."""
    start(workspace)
    return RigClient(workspace.rig).snapshot(camera)


def start(workspace: Workspace) -> None:
    """With the hardware that was last chosen. A rig that is already running, or is paired, is left alone."""
    with _changing:
        if not is_running(workspace.rig) and not is_remote(workspace.rig):
            _launch(workspace, cameras_of(workspace), port_of(workspace))


def use_camera(workspace: Workspace, source: str) -> None:
    use_hardware(workspace, [source], port_of(workspace))


def use_hardware(workspace: Workspace, cameras: Sequence[str], port: str | None) -> None:
    """Restart the rig with these, and remember them. `port` is a serial port, `auto`, `simulator`, or None."""
    rights.require(workspace, Role.ADMINISTRATOR)
    cameras = [source.strip() for source in cameras]
    if not cameras or not all(len(source.splitlines()) == 1 for source in cameras):
        raise RigError("Say which camera, address or folder to use.")
    if len(set(cameras)) < len(cameras) or len(cameras) > MAX_CAMERAS:
        raise RigError(f"Name each camera once, and at most {MAX_CAMERAS}.")
    with _changing:
        _stop_for_a_change(workspace)
        _launch(workspace, cameras, port)
        with workspace.db.writing():
            workspace.set_setting(CAMERA_SETTING, "\n".join(cameras))
            workspace.set_setting(BOARD_SETTING, port or "")
            # Not the sources, which may hold a password.
            audit.note(workspace, "chose the rig's hardware", f"cameras: {len(cameras)}, board: {port or 'none'}")


def stop(workspace: Workspace) -> None:
    """Stop the rig, if this process started it."""
    with _changing:
        if process := _started.pop(workspace.folder, None):
            # Asked, and not signalled: on Windows any signal kills it at once, with the belts running.
            with suppress(RigError, subprocess.TimeoutExpired):
                if process.poll() is None:
                    RigClient(workspace.rig, local_address(workspace.rig)).leave()
                    process.wait(STOP_WAIT_S)
            process.kill()
            process.wait()


def _stop_for_a_change(workspace: Workspace) -> None:
    if is_remote(workspace.rig):
        raise RigError("The rig is on another machine. Choose its cameras there, or unpair it first.")
    if (running := status(workspace)) and running.line.is_moving:
        raise RigError("The line is running. Stop it first.")
    stop(workspace)
    if status(workspace):
        raise RigError("The rig was started by a command. Stop it there to choose its camera here.")


def _launch(workspace: Workspace, cameras: Sequence[str], port: str | None) -> None:
    log = workspace.cache / "rig.log"
    earlier = log.stat().st_size if log.is_file() else 0
    command = ["labeltool", "-w", str(workspace.folder), "rig", f"--board={port or ''}"]
    process = processes.start(command, log, **{CAMERAS_VARIABLE: "\n".join(source.strip() for source in cameras)})
    _started[workspace.folder] = process
    deadline = time.monotonic() + START_WAIT_S
    while status(workspace) is None:
        if process.poll() is not None or time.monotonic() > deadline:
            stop(workspace)
            raise RigError(f"The rig did not start. {_last_words(log, earlier)}")
        time.sleep(0.05)


def _last_words(log: Path, since: int) -> str:
    with log.open(errors="replace") as file:
        file.seek(since)
        said = file.read().strip().rpartition("\n")[2].removeprefix("Error: ")
    return said or "It gave no reason. Check that the disk has room."
