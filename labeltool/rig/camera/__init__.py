"""The rig's camera: the simulator, a folder of photos, or anything that OpenCV can open."""

from pathlib import Path

from labeltool.errors import CameraError
from labeltool.rig.camera.base import Camera, Shot
from labeltool.rig.camera.folder import FolderCamera
from labeltool.rig.camera.simulated import CartridgeCamera, ConveyorCamera, ScrewCamera
from labeltool.rig.camera.video import VideoCamera
from labeltool.rig.simulator import Screw
from labeltool.rig.simulator.conveyor import Conveyor
from labeltool.vision.decode import PHOTO_SUFFIXES

__all__ = ["Camera", "Shot", "open_camera"]


def open_camera(source: str, conveyor: Conveyor[Screw] | None = None) -> Camera:
    """Takes `simulator[:screw][:SEED]`, a folder, a device's number, a video file or a stream's URL.

    A camera that is not there yet is no failure: its pictures raise `CameraError` until it is.
    """
    kind, *options = source.split(":")
    if kind == "simulator":
        return _open_simulator(options, conveyor)
    if not source.strip():
        raise CameraError("No camera is named. Give a device number, a stream's URL, a folder or simulator.")
    if source.isdecimal() or "://" in source:
        return VideoCamera(source)
    path = Path(source).expanduser()
    if path.is_dir():
        return FolderCamera(path)
    if path.suffix.lower() in PHOTO_SUFFIXES:
        raise CameraError(f"{path.name} is one photo, not a camera. Give the folder that holds it.")
    return VideoCamera(str(path))


def _open_simulator(options: list[str], conveyor: Conveyor[Screw] | None) -> Camera:
    screws = options[:1] == ["screw"]
    seeds = options[1:] if screws else options
    if seeds and not ":".join(seeds).isdecimal():
        raise CameraError(
            "The simulator takes screw, a whole number as its seed, or both, as in simulator:7 or simulator:screw:7."
        )
    seed = int(seeds[0]) if seeds else None
    if screws and conveyor:
        return ConveyorCamera(conveyor, seed)
    return ScrewCamera(seed) if screws else CartridgeCamera(seed)
