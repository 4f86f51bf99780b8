"""The cameras and serial ports that are plugged into this computer."""

from dataclasses import dataclass

import cv2
from serial.tools.list_ports import comports

CAMERA_NUMBERS = range(10)
"""With gaps, since Linux gives most cameras two numbers, of which one takes pictures."""
UNO_VENDORS = (0x2341, 0x2A03, 0x1A86)
"""Arduino's two USB vendor ids, and that of the CH340 chip on most copies."""


@dataclass(frozen=True)
class Device:
    source: str
    """What the rig takes to open it."""
    description: str
    likely: bool = True
    """Of a port, that its USB vendor is one that an Uno has."""


def cameras() -> list[Device]:
    """A camera that is in use may be missing."""
    from labeltool.rig.camera.video import silence_opencv  # It loads every camera, too slow for the app's start.

    silence_opencv()
    return [camera for number in CAMERA_NUMBERS if (camera := _camera(number))]


def ports() -> list[Device]:
    """The likely ones first. None is opened."""
    found = [Device(port.device, str(port), port.vid in UNO_VENDORS) for port in comports()]
    return sorted(found, key=lambda port: (not port.likely, port.source))


def _camera(number: int) -> Device | None:
    video = cv2.VideoCapture(number)
    try:
        return Device(str(number), f"Camera {number}") if video.isOpened() else None
    finally:
        video.release()
