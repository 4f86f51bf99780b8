"""What `labeltool doctor` finds on the rig's own machine."""

import shutil
from collections.abc import Callable
from pathlib import Path

from labeltool.errors import LabeltoolError
from labeltool.rig.camera import Camera
from labeltool.rig.hardware import Hardware
from labeltool.rig.messages import Check
from labeltool.store.outbox import Outbox

LOW_GB, TOO_LOW_GB = 5, 0.5


def check_hardware(hardware: Hardware) -> list[Check]:
    cameras = [_check_camera(camera) for camera in hardware.cameras] or [
        attempt("camera", lambda: str(hardware.camera()))
    ]
    return cameras + _check_board(hardware)


def check_disk(subject: str, folder: Path) -> Check:
    free_gb = shutil.disk_usage(folder).free / 1e9
    if free_gb >= LOW_GB:
        return Check(subject=subject, state="ok", message=f"{free_gb:.0f} GB are free.")
    message = f"Only {free_gb:.1f} GB are free. Make room on the disk that holds {folder}."
    return Check(subject=subject, state="warning" if free_gb >= TOO_LOW_GB else "fault", message=message)


def check_outbox(outbox: Outbox) -> Check:
    def look() -> str:
        outbox.check_room()
        return f"Results waiting for the app: {outbox.count() + outbox.count_parts()}."

    return attempt("outbox", look)


def attempt(subject: str, look: Callable[[], str]) -> Check:
    try:
        return Check(subject=subject, state="ok", message=look())
    except LabeltoolError as error:
        return Check(subject=subject, state="fault", message=str(error))


def _check_camera(camera: Camera) -> Check:
    def look() -> str:
        camera.preview()
        return f"{camera.description} gives pictures."

    found = attempt("camera", look)
    if found.state == "ok" and camera.caution:
        return Check(subject="camera", state="warning", message=camera.caution)
    return found


def _check_board(hardware: Hardware) -> list[Check]:
    if hardware.board is None:
        return [
            Check(subject="board", state="ok", message="None is chosen. Only a line, or switched light, needs one.")
        ]
    board = hardware.need_board().status()
    if board.problem:
        return [Check(subject="board", state="fault", message=board.problem)]
    found = [
        Check(subject="board", state="ok", message=f"It answers at {board.port}."),
        Check(subject="firmware", state="ok", message=f"Version {board.firmware}, as this release needs."),
    ]
    pressed = "It is pressed, or its wire is loose, so no belt will run. A cartridge station needs none."
    return found + [Check(subject="stop button", state="warning", message=pressed)] * board.stop_pressed
