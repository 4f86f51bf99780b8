"""What every camera offers."""

import time
from dataclasses import dataclass, field
from typing import Protocol

import cv2
import numpy as np

from labeltool.records import Rgb

PREVIEW_SIDE = 960
JPEG_QUALITY = 95


@dataclass(frozen=True)
class Shot:
    data: bytes = field(repr=False)
    """An image file."""
    name: str | None = None
    """The file's own name, if it had one."""
    taken_at: float = field(default_factory=time.monotonic, compare=False)


class Camera(Protocol):
    """Any thread may call it. With no fresh picture to give, it raises `CameraError`, and may recover later."""

    description: str
    """For people to read, so it never holds a password."""
    simulated: bool
    live: bool
    """It shows what is really there now, and is neither a simulation nor a recording."""
    caution: str | None
    """What makes its photos less repeatable than they should be."""

    def check(self) -> None:
        """Raise at once if it is known to have failed."""

    def preview(self) -> Rgb:
        """The scene as it is now, at most `PREVIEW_SIDE` long. Cheap enough for a live view."""

    def capture(self) -> Shot:
        """The scene as it is now, at full size."""

    def close(self) -> None: ...


def preview_sized(picture: Rgb) -> Rgb:
    """Always a new array, which the caller may draw on."""
    scale = min(PREVIEW_SIDE / max(picture.shape[:2]), 1)
    size = max(round(picture.shape[1] * scale), 1), max(round(picture.shape[0] * scale), 1)
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
