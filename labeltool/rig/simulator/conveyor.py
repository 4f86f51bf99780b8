"""Belts that move parts as a board's pins say, and a serial port with all that behind it."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from labeltool.line_records import Bin, Timing
from labeltool.profiles import Calibration, Limits, Tolerances
from labeltool.rig.simulator.screw import Screw, draw_screw
from labeltool.rig.simulator.uno import Chip, Pins

TIMING = Timing(settle_ms=100, roll_ms=80, travel_ms=1200)
CALIBRATION = Calibration(mm_per_px=0.04, size=(800, 800))
TOLERANCES = Tolerances(
    diameter=Limits(low=3.88, high=4.12), pitch=Limits(low=1.74, high=1.94), length=Limits(low=24.8, high=26.7)
)
"""For screws of scale 1, which are 4 mm across."""

DEFECT_SHARE, WRONG_SIZE_SHARE = 0.1, 0.1
WEAR_PER_PART, TOOL_LIFE = 6e-5, 300

STEP_MS = 5
_MAX_CATCH_UP_MS = 30
"""If this computer stalls, the simulated world stalls with it."""
_FEED_GAP, _SENSOR_END, _BELT_END = 0.2, 0.3, 0.9
_GATES = dict(zip(list(Bin)[1:], (0.5, 0.6, 0.7, 0.8), strict=True))
"""Places on the sorting belt, as shares of the time that it runs for a part."""

Item = TypeVar("Item")


def production(rng: np.random.Generator, wear_per_part: float = WEAR_PER_PART) -> Iterator[Screw]:
    """Screws from a tool that wears until it is changed, with some defective and some of the wrong size."""
    for number in itertools.count():
        scale = 1 + wear_per_part * (number % TOOL_LIFE) + rng.normal(0, 0.002)
        if rng.random() < WRONG_SIZE_SHARE:
            scale = 1 + rng.choice((-1, 1)) * rng.uniform(0.045, 0.06)
        yield replace(draw_screw(rng, abnormal=rng.random() < DEFECT_SHARE, faults=False), scale=float(scale))


@dataclass
class _Riding(Generic[Item]):
    item: Item
    place: float = 0


class Conveyor(Generic[Item]):
    def __init__(
        self, items: Iterator[Item], travel_ms: int, landed: Callable[[Item, Bin], None] = lambda item, bin: None
    ) -> None:
        self._items, self._travel_ms, self._landed = items, travel_ms, landed
        self._riding: list[_Riding[Item]] = []
        self._fed = 0.0

    @property
    def at_sensor(self) -> Item | None:
        return next((one.item for one in self._riding if one.place < _SENSOR_END), None)

    def move(self, pins: Pins, ms: int) -> None:
        """A belt either runs or stands: its speed is not modelled."""
        step = ms / self._travel_ms
        if pins.sort:
            self._riding = [one for one in self._riding if self._rides_on(one, step, pins)]
        self._fed += step * bool(pins.feed)
        if self._fed >= _FEED_GAP:
            self.feed()

    def feed(self) -> None:
        """The next part, if there is one, comes to the sensor."""
        self._fed = 0
        self._riding = [*self._riding, *map(_Riding, itertools.islice(self._items, 1))]

    def _rides_on(self, one: _Riding[Item], step: float, pins: Pins) -> bool:
        before, one.place = one.place, one.place + step
        exits = [gate for gate in pins.open_gates if before < _GATES[gate] <= one.place]
        if exits or one.place > _BELT_END:
            self._landed(one.item, exits[0] if exits else Bin.REVIEW)
            return False
        return True


class SimulatedPort:
    """A chip wired to a conveyor, as a serial port. Their time passes whenever the port is written to."""

    def __init__(self, chip: Chip, conveyor: Conveyor) -> None:
        self.chip, self.conveyor, self.button = chip, conveyor, False
        self._sent, self._clock = b"", time.monotonic()

    def write(self, data: bytes) -> None:
        now = time.monotonic()
        self._clock = max(self._clock, now - _MAX_CATCH_UP_MS / 1000)
        while self._clock < now:
            self._step(b"")
        if data:
            self._step(data)

    def readline(self, size: int) -> bytes:
        line = b"".join(self._sent[:size].partition(b"\n")[:2])
        self._sent = self._sent[len(line) :]
        return line

    def close(self) -> None:
        """It holds nothing open."""

    def _step(self, data: bytes) -> None:
        blocked = self.conveyor.at_sensor is not None
        sent, self.pins = self.chip.run(STEP_MS, data, sensor=blocked, button=self.button)
        self.conveyor.move(self.pins, STEP_MS)
        self._sent += sent
        self._clock += STEP_MS / 1000
