"""Put the boxes of the pads and the blank on a photo: with the card, with any loose strip, and then each on its pad."""

from dataclasses import dataclass
from itertools import product
from math import hypot
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.profiles import Profile
from labeltool.records import Rgb
from labeltool.vision import checks, geometry
from labeltool.vision.align import Pose
from labeltool.vision.geometry import Floats, Quads
from labeltool.vision.lane import WIDTH, Lane, Map, colour_at, edges_of, lab_of
from labeltool.vision.strip import MANY, StripFinder

_STILL = 1.25
"""In pixels of the lane. A box is left where it is unless it should move further."""
_WIDEST = 0.8 * WIDTH
"""A dipstick's box is shrunk to this, which keeps the bright rim of the strip out of what is read."""
_FAINT = 0.3
"""The least that counts as a pad's edge."""
_LENGTHS = np.arange(WIDTH // 2, 2 * WIDTH)
_BLANK_SHIFTS = np.array(sorted(product(range(-2, 3), range(-9, 10)), key=lambda shift: hypot(*shift)))
"""Across and along."""
# Distances in CIELAB.
_BARE, _TINTED = 5.0, 15.0
_EVEN, _DARK = 4.0, 30.0


@dataclass(frozen=True)
class Placed:
    boxes: Quads
    """In the photo: the pads' boxes, and then the blank's."""
    moved: NDArray[np.bool_]
    """For each, whether it has left its place on the card."""
    outlined: NDArray[np.bool_]
    """For each, whether a pad was seen to stand out from its strip there."""
    problem: str | None = None

    @classmethod
    def on_card(cls, boxes: Quads) -> Self:
        return cls(boxes, np.zeros(len(boxes), bool), np.zeros(len(boxes), bool))


class Strip:
    """The pads of a profile that lie in one line, with the blank if that does too."""

    def __init__(self, profile: Profile, reference: Rgb, lane: Lane, boxes: Quads) -> None:
        self._pads, self._lane = profile.pads, lane
        self._finder = StripFinder(reference, lane, profile.pads)
        self._rows, own = self._finder.rows, self._finder.own.lab
        corners = lane.points(boxes)
        self._centres, self._leeway = corners.mean(axis=1), np.ptp(corners, axis=1) / 4
        sizes = (_WIDEST / (4 * self._leeway[:, :1, None])).clip(max=1) if len(profile.pads) >= MANY else 1
        self._boxes = geometry.project(
            (corners - self._centres[:, None]) * sizes + self._centres[:, None], lane.to_reference
        )
        self._carried = np.abs(self._centres[:, 0]) < WIDTH
        self._length = _pad_length(own, self._rows)
        self._sides = _side_edges(own, self._rows)
        between = np.maximum(*(_side_edges(own, self._rows + way * (self._length // 2 + 3)) for way in (-1, 1)))
        self._has_sides = np.minimum(self._sides, between) > 1.5 * _FAINT
        """Whether the strip itself stands out beside each pad. A pad's own sides fade as it pales."""
        least = np.array([self._bare_below(own, index) for index in range(len(self._pads))])
        traces = 0.8 * self._traces(own, self._rows)
        self._least = np.where((traces < least).all(axis=1, keepdims=True), traces, least)
        """A pad that hardly shows even in the reference is missing only if it shows still less."""
        self._outline = np.minimum(_BARE, traces[:, 0] if len(self._pads) >= MANY else _BARE)

    @classmethod
    def of(cls, profile: Profile, reference: Rgb, boxes: Quads) -> Self | None:
        """None unless the pads lie in one line. Lines across a cassette's window come and go, and are no strip."""
        pads = boxes[: len(profile.pads)]
        lane = Lane.of(reference, pads) if profile.pads else None
        if lane is None:
            return None
        across, along = np.median(np.ptp(lane.points(pads), axis=1), axis=0)
        return None if along < min(across, WIDTH) / 2 else cls(profile, reference, lane, boxes)

    def place(self, rgb: Rgb, pose: Pose, gain: Floats | float) -> Placed | None:
        """None if the strip is not found."""
        seen = self._finder.find(rgb, pose.homography, gain)
        if seen is None:
            return None
        homography, count = pose.homography @ seen.motion, len(self._pads)
        nudges = np.zeros_like(self._centres)
        nudges[:count] = self._to_centres(seen.lab)
        if len(nudges) > count and self._carried[-1]:
            nudges[-1] = self._to_blank(rgb, homography, gain)
        on_strip = self._lane.points(self._boxes) + nudges[:, None]
        boxes, on_card = geometry.project(on_strip, homography @ self._lane.to_reference), pose.place(self._boxes)
        here, there = (self._lane.points(geometry.unproject(each, pose.homography)) for each in (boxes, on_card))
        moved = self._carried & (np.abs((here - there).mean(axis=1)).max(axis=1) > _STILL)
        moved[count:] |= nudges[count:].any(axis=1)
        rows = self._rows + np.rint(nudges[:count, 1]).astype(int)
        traces = self._traces(seen.lab, rows)
        outlined = np.pad(traces[:, 0] >= self._outline, (0, len(boxes) - count))
        problem = self._covered(seen.lab, rows) or self._missing(traces)
        return Placed(np.where(moved[:, None, None], boxes, on_card), moved, outlined, problem)

    def _to_centres(self, lab: Map) -> Floats:
        """From each box's centre to midway between its pad's edges. What is read never leaves the box."""
        middle, lengthways, crossing = lab.shape[1] // 2, edges_of(lab)[..., 0], _crossing(lab)
        across = [_midway(lengthways[row - 3 : row + 3].mean(axis=0), middle, WIDTH, 2) for row in self._rows]
        along = _evenly(np.array([_midway(crossing, row, self._length, 3) for row in self._rows]), self._rows)
        centres, leeway = np.add(self._centres[: len(along)], (middle, len(lab) // 2)), self._leeway[: len(along)]
        return np.asarray(np.nan_to_num(np.column_stack([across, along]) - centres).clip(-leeway, leeway))

    def _to_blank(self, rgb: Rgb, homography: Floats, gain: Floats | float) -> Floats:
        across, along = self._centres[-1]
        lane = Lane(self._lane.to_reference @ np.array([[1, 0, across], [0, 1, along], [0, 0, 1]]))
        gaps = np.abs(along + _BLANK_SHIFTS[:, 1:] - self._centres[:-1, 1]).min(axis=1)
        shifts = _BLANK_SHIFTS[gaps >= min(gaps[0], self._length / 2 + WIDTH / 3)]  # Never on to a pad.
        return _evenest(lane.view(rgb, homography, (WIDTH, 2 * WIDTH), gain), shifts, self._leeway[-1])

    def _backing(self, lab: Map, row: int) -> Floats:
        """(2, 3): the colours just before and after a pad."""
        middle, gap = lab.shape[1] // 2, self._length // 2 + 2
        return np.asarray(np.median(lab[[row - gap - 1, row + gap], middle - 3 : middle + 3], axis=1), float)

    def _traces(self, lab: Map, rows: NDArray[np.intp]) -> Floats:
        """(pads, 2): each pad's contrast with the backing, and how clear its ends are."""
        contrasts = [np.linalg.norm(self._backing(lab, row) - colour_at(lab, row), axis=1).min() for row in rows]
        crossing = _crossing(lab)
        return np.column_stack([contrasts, [_pairs(crossing, row, self._length, 1).max() for row in rows]])

    def _bare_below(self, own: Map, index: int) -> tuple[float, float]:
        """The contrast and the clarity of its ends under which a pad is missing. A pale one may be near invisible."""
        row, levels = self._rows[index], self._pads[index].levels
        colours = np.array([colour_at(own, row), *(lab_of(np.array(level.rgb, float)) for level in levels)])
        palest = np.linalg.norm(colours[:, None] - self._backing(own, row), axis=2).min(axis=1)
        if levels and palest[0] > _TINTED and palest[1:].min() > 2 * _TINTED:
            return 1.5 * _BARE, _FAINT
        may_vanish = palest[1:].min() < _BARE if levels else len(self._pads) < MANY
        return (0, 0) if may_vanish else (_BARE / 2, _FAINT * (0.8 if palest.min() > _TINTED else 0.5))

    def _covered(self, lab: Map, rows: NDArray[np.intp]) -> str | None:
        """A finger hides both sides of the strip."""
        kept = _side_edges(lab, rows) / self._sides
        hidden = self._has_sides & (kept < 0.4 * min(1, float(np.median(kept))))
        return checks.COVERED.format(self._pads[hidden.argmax()].name) if hidden.any() else None

    def _missing(self, traces: Floats) -> str | None:
        bare = (traces < self._least).all(axis=1)
        return checks.MISSING.format(self._pads[bare.argmax()].name) if bare.any() else None


def _evenest(lab: Map, shifts: NDArray[np.intp], half: Floats) -> Floats:
    """The shift from the middle of a view to the blank, which may be stuck on by hand. `half` is half its window.

    It is the nearest even area, and a tinted one if there is any: backing is white, and so is a clear sample.
    """
    x, y = shifts.T + np.array(lab.shape[1::-1])[:, None] // 2
    size = tuple(np.rint(2 * half + 1).astype(int).clip(2, WIDTH).tolist())
    colours, core = cv2.blur(lab, size)[y, x], cv2.blur(lab, (3, 3))[y, x]
    spreads = np.sqrt((cv2.blur(lab * lab, size)[y, x] - colours**2).sum(axis=1).clip(_EVEN**2))
    is_white = np.linalg.norm(core - core[core[:, 0].argmax()], axis=1) < _TINTED
    is_tinted = ~is_white & (core[:, 0] > _DARK) & (spreads < 3 * _EVEN)
    allowed = is_tinted if is_tinted.any() else core[:, 0] > _DARK
    costs = spreads + 0.2 * np.linalg.norm(shifts, axis=1)
    return np.asarray(shifts[np.where(allowed, costs, np.inf).argmin()], float)


def _crossing(lab: Map) -> Map:
    """For each row, the edge that crosses the strip there."""
    middle = lab.shape[1] // 2
    return np.asarray(edges_of(lab)[:, middle - 3 : middle + 3, 1].mean(axis=1))


def _evenly(found: Floats, rows: NDArray[np.intp]) -> Floats:
    """A dipstick's pads are evenly spaced, so the clear ones place the faint. `rows` are where their boxes lie."""
    known = np.isfinite(found)
    if known.sum() < MANY:
        return found
    steps = rows.argsort().argsort()
    first, second = np.triu_indices(known.sum(), 1)
    pitch = np.median((found[known][first] - found[known][second]) / (steps[known][first] - steps[known][second]))
    even = pitch * steps + np.nanmedian(found - pitch * steps)
    return np.asarray(
        even if np.abs(even - rows).max() < WIDTH / 3 and np.nanmedian(np.abs(even - found)) < 1 else found
    )


def _pad_length(lab: Map, rows: NDArray[np.intp]) -> int:
    """From the pads' ends. Most pads are about square, with a gap before the next."""
    crossing = _crossing(lab)
    clarity = np.array([sum(_pairs(crossing, row, size, 2).max() for row in rows) for size in _LENGTHS.tolist()])
    fits = 0.8 * np.median(np.diff(np.sort(rows))) >= _LENGTHS if len(rows) > 1 else True
    return int(_LENGTHS[np.argmax(fits * clarity / (1 + 2 * np.log(_LENGTHS / WIDTH) ** 2))])


def _side_edges(lab: Map, rows: NDArray[np.intp]) -> Floats:
    """For each pad, the clearer of its two sides."""
    edges = cv2.blur(edges_of(lab)[..., 0], (1, WIDTH // 2))[rows]
    return np.asarray(np.maximum(edges[:, :5].max(axis=1), edges[:, -5:].max(axis=1)) + 1e-3, float)


def _pairs(edges: Map, centre: int, size: int, reach: int) -> Floats:
    """The geometric mean of two edges `size` apart, for each shift of their centre up to `reach`."""
    at, centres = np.arange(len(edges)) + 0.5, centre + np.arange(-2 * reach, 2 * reach + 1) / 2
    return np.asarray(np.sqrt(np.interp(centres - size / 2, at, edges) * np.interp(centres + size / 2, at, edges)))


def _midway(edges: Map, centre: int, size: int, reach: int) -> float:
    """NaN if there is no such pair of edges."""
    pairs = _pairs(edges, centre, size, reach)
    return float(centre - reach + pairs.argmax() / 2) if pairs.max() > _FAINT else np.nan
