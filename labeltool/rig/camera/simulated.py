"""A camera over the simulated slot, with an operator who loads the next cartridge after each capture."""

import threading

import numpy as np

from labeltool.records import Rgb
from labeltool.rig.camera.base import JPEG_QUALITY, Shot
from labeltool.rig.simulator import draw_specimen, photograph
from labeltool.rig.simulator.optics import add_noise
from labeltool.vision.decode import encode_jpeg

FAULTLESS_START = 3
"""A new user's first captures should show a reading, not a refusal."""


class SimulatedCamera:
    description = "Simulator"
    simulated = True

    def __init__(self, seed: int | None = None) -> None:
        # Two streams, so that a seed gives the same captures however long the live view has run.
        self._rng, self._flicker = np.random.default_rng(seed).spawn(2)
        self._lock = threading.Lock()
        self._loaded = 0
        self._load_next()

    def preview(self) -> Rgb:
        with self._lock:
            return add_noise(self._photo, self._flicker)

    def capture(self) -> Shot:
        with self._lock:
            photo = self._photo
            self._load_next()
        return Shot(encode_jpeg(photo, quality=JPEG_QUALITY))

    def close(self) -> None:
        """It holds nothing open."""

    def _load_next(self) -> None:
        self.specimen = draw_specimen(self._rng, faults=self._loaded >= FAULTLESS_START)
        """The truth about the cartridge on view."""
        self._photo = photograph(self.specimen, self._rng)
        self._loaded += 1
