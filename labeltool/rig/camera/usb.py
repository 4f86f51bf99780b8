"""Set a USB camera up for measuring: its largest picture, at an exposure and white balance that do not wander."""

from collections.abc import Callable

import cv2
import numpy as np

from labeltool.records import Rgb

ADAPT_S = 1.0
TAKE_HOLD_S = 0.4
MAX_JUMP = 0.15
"""Of any colour's mean. Some drivers give a stale value while on automatic, and locking there spoils the picture."""

_AUTO_EXPOSURE = {"V4L2": (1, 3), "DSHOW": (0.25, 0.75)}
"""The values for manual and automatic, by back end. The others take 0 and 1."""


def open_largest(number: int) -> cv2.VideoCapture:
    """Unasked, most cameras give 640 x 480. Drivers answer a size that is too large with their nearest."""
    video = cv2.VideoCapture(number)
    video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # USB 2 is too slow for large raw frames.
    video.set(cv2.CAP_PROP_FRAME_WIDTH, 10_000)
    video.set(cv2.CAP_PROP_FRAME_HEIGHT, 10_000)
    return video


def lock(video: cv2.VideoCapture, picture_after: Callable[[float], Rgb]) -> list[str]:
    """Let the camera adapt to the scene, and hold it there. Return what could not be locked."""
    controls = {
        "exposure": (
            cv2.CAP_PROP_AUTO_EXPOSURE,
            cv2.CAP_PROP_EXPOSURE,
            *_AUTO_EXPOSURE.get(video.getBackendName(), (0, 1)),
        ),
        "white balance": (cv2.CAP_PROP_AUTO_WB, cv2.CAP_PROP_WB_TEMPERATURE, 0, 1),
    }
    adapted, loose = _colour(picture_after(ADAPT_S)), []
    for name, (switch, setting, manual, automatic) in controls.items():
        value = video.get(setting)
        switched = video.set(switch, manual)
        video.set(setting, value)
        if not switched or not np.allclose(_colour(picture_after(TAKE_HOLD_S)), adapted, rtol=MAX_JUMP, atol=2):
            video.set(switch, automatic)
            loose.append(name)
    return loose


def _colour(picture: Rgb) -> list[float]:
    return list(cv2.mean(picture))
