"""A camera over a simulated rig, with an operator who loads the next specimen after each capture."""

import threading
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from labeltool.records import Rgb
from labeltool.rig.camera.base import JPEG_QUALITY, Shot
from labeltool.rig.simulator import Screw, Specimen, draw_screw, draw_specimen, photograph, photograph_screw
from labeltool.rig.simulator.conveyor import Conveyor
from labeltool.rig.simulator.optics import add_noise
from labeltool.vision.decode import encode_jpeg

FAULTLESS_START = 3
"""A new user's first captures should show a reading, not a refusal."""

Truth = TypeVar("Truth")


class SimulatedCamera(ABC, Generic[Truth]):
    description = "Simulator"
    simulated, live = True, False
    caution: str | None = None
    specimen: Truth
    """The truth about what is on view."""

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

    def check(self) -> None:
        """It never fails."""

    def close(self) -> None:
        """It holds nothing open."""

    def _load_next(self) -> None:
        self.specimen, self._photo = self._draw(faults=self._loaded >= FAULTLESS_START)
        self._loaded += 1

    @abstractmethod
    def _draw(self, *, faults: bool) -> tuple[Truth, Rgb]:
        """A new specimen and its photo."""


class CartridgeCamera(SimulatedCamera[Specimen]):
    def _draw(self, *, faults: bool) -> tuple[Specimen, Rgb]:
        specimen = draw_specimen(self._rng, faults=faults)
        return specimen, photograph(specimen, self._rng)


class ScrewCamera(SimulatedCamera[Screw]):
    def _draw(self, *, faults: bool) -> tuple[Screw, Rgb]:
        screw = draw_screw(self._rng, faults=faults)
        return screw, photograph_screw(screw, self._rng)[0]


class ConveyorCamera(ScrewCamera):
    """Shows the screw that the simulated line holds at its sensor, while there is one."""

    def __init__(self, conveyor: Conveyor[Screw], seed: int | None = None) -> None:
        super().__init__(seed)
        self._conveyor = conveyor

    def capture(self) -> Shot:
        if (screw := self._conveyor.at_sensor) is None:
            return super().capture()
        with self._lock:
            self.specimen, self._photo = screw, photograph_screw(screw, self._rng)[0]
            return Shot(encode_jpeg(self._photo, quality=JPEG_QUALITY))
