"""Control charts for single values in time order: limits, run rules, capability, the wear trend and the monitor."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from labeltool.profiles import Calibration, Dimension, Limits, Tolerances

LEAST_VALUES = 20
"""With fewer, a spread is too rough to draw limits from."""
BASELINE_PARTS = 100

_D2 = 1.128
"""The mean range of two normal values, in standard deviations."""
_WEIGHT = 0.1
"""Of the newest part in the moving average."""
_DRIFT_SIGMAS = 4
_ROOM_SHARE = 0.25
_TREND_SIGMAS = 3.5
_RUNS = {"1-3s": (1, 3), "2-2s": (2, 2), "4-1s": (4, 1), "10x": (10, 0), "1-2s": (1, 2)}
"""Westgard's rules: so many values in a row, beyond so many standard deviations on one side."""


@dataclass(frozen=True)
class Baseline:
    mean: float
    sigma: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        """From two or more values. The spread is the short-term one, from neighbours, which a drift hardly widens."""
        return cls(float(np.mean(values)), float(np.abs(np.diff(values)).mean() / _D2))

    @property
    def control_limits(self) -> tuple[float, float]:
        return self.mean - 3 * self.sigma, self.mean + 3 * self.sigma

    def cpk(self, limits: Limits) -> float | None:
        """None for values that do not vary."""
        return min(limits.high - self.mean, self.mean - limits.low) / (3 * self.sigma) if self.sigma else None


def westgard(values: Sequence[float], baseline: Baseline) -> list[list[str]]:
    """The rules that each value breaks, with those before it. "1-2s" only warns, and the others reject."""
    offsets = np.subtract(values, baseline.mean)

    def breaks(end: int, run: int, sigmas: int) -> bool:
        last = offsets[max(end - run, 0) : end]
        return len(last) == run and max(last.min(), -last.max()) > sigmas * baseline.sigma

    return [[name for name, rule in _RUNS.items() if breaks(end + 1, *rule)] for end in range(len(offsets))]


@dataclass(frozen=True)
class Trend:
    per_part: float
    at_zero: float
    parts_left: int
    """Until the line comes within three standard deviations of a limit, where single parts begin to cross it."""

    def at(self, place: int) -> float:
        return self.at_zero + self.per_part * place


def wear_trend(values: Sequence[float], limits: Limits, places: Sequence[int] | None = None) -> Trend | None:
    """The straight line through the values, if its slope is beyond chance. `places` numbers their parts."""
    if len(values) < LEAST_VALUES:
        return None
    count = np.array(range(len(values)) if places is None else places)
    (slope, level), spread = np.polyfit(count - count[-1], values, 1, cov=True)
    if not np.ptp(values) or abs(slope) <= _TREND_SIGMAS * sqrt(spread[0, 0]):
        return None
    room = _room(level, slope, limits) - 3 * Baseline.of(values).sigma
    return Trend(float(slope), float(level - slope * count[-1]), max(int(room / abs(slope)), 0))


def _room(level: float, heading: float, limits: Limits) -> float:
    return limits.high - level if heading > 0 else level - limits.low


class Alarm(BaseModel, frozen=True):
    kind: Literal["drift", "rejects"]
    message: str


class _Track(BaseModel):
    """One dimension: an exponentially weighted moving average, against the first parts."""

    first: list[float] = []
    average: float = 0

    def add(self, value: float) -> None:
        if len(self.first) < 2 * BASELINE_PARTS:
            self.first.append(round(value, 6))
        self.average += (value - self.average) * max(_WEIGHT, 1 / len(self.first))

    def drift(self, limits: Limits) -> float | None:
        """How far the average has moved, if that is beyond chance and uses up enough of the tolerance to matter."""
        if len(self.first) < LEAST_VALUES:
            return None
        # The mean is of the earlier half, or else wear from the very start would carry it along.
        early = self.first[: len(self.first) // 2]
        baseline = Baseline(fmean(early), Baseline.of(self.first).sigma)
        shift = self.average - baseline.mean
        chance = _DRIFT_SIGMAS * baseline.sigma * sqrt(_WEIGHT / (2 - _WEIGHT) + 1 / len(early))
        matters = _ROOM_SHARE * (_room(baseline.mean, shift, limits) - 3 * baseline.sigma)
        return shift if abs(shift) > max(chance, matters, 1e-9) else None


class Monitor(BaseModel):
    """Fed part by part. Its state is small and bounded: store it with `model_dump_json`."""

    alarm: Alarm | None = None
    """It stands until it is acknowledged."""
    rejects: int = 0
    reasons: list[str] = []
    """Of the rejects in the present row."""
    tracks: dict[Dimension, _Track] = {}
    under: tuple[Tolerances, Calibration | None] | None = None

    def feed(
        self,
        mm: Mapping[Dimension, float],
        tolerances: Tolerances,
        calibration: Calibration | None,
        *,
        good: bool,
        why: str | None = None,
    ) -> Alarm | None:
        """Take one part, and return the alarm that stands. New tolerances or a new calibration start a new baseline."""
        if self.under != (tolerances, calibration):
            self.under, self.tracks = (tolerances, calibration), {}
        self._count(good, why, tolerances.rejects_in_a_row)
        for name, limits in tolerances.limits.items():
            # A stray part of another size says nothing about the tool. It counts as a reject.
            if name in mm and tolerances.admit(mm):
                self._follow(name, mm[name], limits)
        if self.rejects >= tolerances.rejects_in_a_row and not self.alarm:
            found = f"{self.rejects} parts in a row were not good.{_commonest(self.reasons)}"
            message = f"{found} Check the tolerances, machine, feed and camera."
            self.alarm = Alarm(kind="rejects", message=message)
        return self.alarm

    def acknowledge(self) -> None:
        """After a drift the tool may have been changed, so the next parts make a new baseline."""
        if self.alarm and self.alarm.kind == "drift":
            self.tracks = {}
        self.alarm, self.rejects, self.reasons = None, 0, []

    def _count(self, good: bool, why: str | None, most: int) -> None:
        if good:
            self.rejects, self.reasons = 0, []
        else:
            self.rejects, self.reasons = self.rejects + 1, [*self.reasons, why][-most:] if why else self.reasons

    def _follow(self, name: Dimension, value: float, limits: Limits) -> None:
        track = self.tracks.setdefault(name, _Track())
        track.add(value)
        if not self.alarm and (shift := track.drift(limits)):
            way, limit = ("grown", limits.high) if shift > 0 else ("shrunk", limits.low)
            moved = f"The {name} has {way} by {abs(shift):.3f} mm, to {track.average:.3f}"
            self.alarm = Alarm(kind="drift", message=f"{moved}; its limit is {limit:.3f}. Check the tool for wear.")


def _commonest(reasons: Sequence[str]) -> str:
    """Reasons that differ only in their numbers are one, and the latest of them is quoted."""
    if not reasons:
        return ""
    kinds = [re.sub(r"\d+", "0", reason) for reason in reasons]
    kind, count = Counter(kinds).most_common(1)[0]
    latest = dict(zip(kinds, reasons, strict=True))[kind]
    return f" The commonest reason, for {count} of them: {latest}"
