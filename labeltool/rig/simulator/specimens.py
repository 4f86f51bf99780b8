"""What is truly in a simulated sample, and the colours that the demo's lot of cartridges shows for it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.profiles import Level, Pad, Profile, built_in_profiles, load_profile
from labeltool.records import Verdict

Fault = Literal["glare", "empty", "blur", "dark", "bright"]

ABNORMAL_SHARE = 0.45
SECOND_PAD_SHARE = 0.15
"""Of abnormal specimens, those with two pads out of range."""
FAULTS: dict[Fault | None, float] = {None: 0.92, "glare": 0.04, "empty": 0.04}
JITTER = 0.15
"""How far from its level a true position may lie."""
OVERSHOOT = 0.3
"""How far a colour can deepen past the last swatch. It cannot fall short of the first, the unreacted dye."""


@dataclass(frozen=True)
class Drift:
    """How a pad of the lot departs from its printed row. Shifts are in levels, and change evenly along the row."""

    first_shift: float = 0.0
    last_shift: float = 0.0
    tint_lab: tuple[float, float, float] = (0.0, 0.0, 0.0)


LOT = {
    "SG": Drift(0.5, 0.48, (-1.5, 0.0, 0.0)),
    "pH": Drift(-0.48, -0.5, (1.5, 0.0, -1.0)),
    "OX": Drift(0.0, -0.5, (0.0, 0.5, 2.0)),
    "CRE": Drift(0.55, 0.4, (0.0, 1.5, 1.0)),
}


@cache
def profile() -> Profile:
    """The built-in profile: the simulator paints its pads and patches where that says they are."""
    return load_profile(built_in_profiles()["cartridge"])[0]


@dataclass(frozen=True)
class Specimen:
    """The truth about one sample. A fault spoils its photo, and leaves its levels and verdict as they are."""

    positions: Mapping[str, float]
    """By pad name, on the chart's row: 0 is its first swatch and 1 its second."""
    fault: Fault | None = None

    @property
    def levels(self) -> dict[str, str]:
        """The nearest level's name, by pad name."""
        return {pad.name: self._level(pad).name for pad in profile().pads}

    @property
    def verdict(self) -> Verdict:
        return Verdict.NORMAL if all(self._level(pad).normal for pad in profile().pads) else Verdict.ABNORMAL

    def _level(self, pad: Pad) -> Level:
        return pad.levels[min(max(round(self.positions[pad.name]), 0), len(pad.levels) - 1)]


def specimen_at(levels: Mapping[str, str]) -> Specimen:
    """A specimen exactly at the named levels. The pads left out sit well inside their normal range."""
    positions = {pad.name: float(_typical_index(pad)) for pad in profile().pads}
    for name, level in levels.items():
        names = [known.name for known in _pad(name).levels]
        if level not in names:
            raise ValueError(f"Pad {name} has no level {level!r}; use one of {', '.join(names)}.")
        positions[name] = float(names.index(level))
    return Specimen(positions)


def draw_specimen(
    rng: np.random.Generator, *, abnormal: bool | None = None, faults: bool = True, pads: Collection[str] | None = None
) -> Specimen:
    """A random specimen. Only the named `pads`, by default all, can be out of range."""
    suspects = [_pad(name).name for name in sorted(pads)] if pads else [pad.name for pad in profile().pads]
    if abnormal is None:
        abnormal = rng.random() < ABNORMAL_SHARE
    count = 1 + (rng.random() < SECOND_PAD_SHARE) if abnormal else 0
    out_of_range = rng.permutation(suspects)[:count].tolist()
    positions = {pad.name: _draw_position(pad, rng, normal=pad.name not in out_of_range) for pad in profile().pads}
    fault = list(FAULTS)[rng.choice(len(FAULTS), p=list(FAULTS.values()))]
    return Specimen(positions, fault if faults else None)


def developed_colour(pad: Pad, position: float, lot_shift: float) -> NDArray[np.float32]:
    """The sRGB colour, 0 to 255, that a pad turns. With a `lot_shift` of 0 it lies on the chart's row."""
    drift, last = LOT.get(pad.name, Drift()), len(pad.levels) - 1
    shown = position + lot_shift * np.interp(position, [0, last], [drift.first_shift, drift.last_shift])
    shown = np.clip(shown, 0, last + OVERSHOOT)
    row = cv2.cvtColor(np.array([[level.rgb for level in pad.levels]], np.float32) / 255, cv2.COLOR_RGB2Lab)[0]
    below = min(int(shown), last - 1)
    lab = row[below] + (shown - below) * (row[below + 1] - row[below]) + lot_shift * np.array(drift.tint_lab)
    return np.asarray(cv2.cvtColor(np.array([[lab]], np.float32), cv2.COLOR_Lab2RGB)[0, 0] * 255, np.float32)


def _pad(name: str) -> Pad:
    pads = {pad.name: pad for pad in profile().pads}
    if name not in pads:
        raise ValueError(f"The cartridge has no pad {name!r}; use one of {', '.join(pads)}.")
    return pads[name]


def _indices(pad: Pad, *, normal: bool) -> NDArray[np.intp]:
    return np.flatnonzero([level.normal == normal for level in pad.levels])


def _typical_index(pad: Pad) -> int:
    return int(np.median(_indices(pad, normal=True)))


def _draw_position(pad: Pad, rng: np.random.Generator, *, normal: bool) -> float:
    """Any normal level is as likely as another; an abnormal one is likelier the nearer it is to the normal range."""
    choices = _indices(pad, normal=normal)
    steps_out = np.abs(choices[:, None] - _indices(pad, normal=True)).min(axis=1)
    weights = 0.3**steps_out
    return float(rng.choice(choices, p=weights / weights.sum()) + rng.uniform(-JITTER, JITTER))
