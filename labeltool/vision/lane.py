"""The lane of a strip: the part of the reference photo along its row of pads, seen upright at a standard size."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.records import Rgb
from labeltool.vision import geometry
from labeltool.vision.colour import to_lab
from labeltool.vision.geometry import Floats, Quads, Size

WIDTH = 12
"""Of a strip, in pixels of its lane."""

_IN_LINE = 0.4
"""How far from their line the boxes of a strip's pads may lie, as a share of a box."""
_LONGEST = 60
"""In boxes. No strip is longer, and the search would be slow."""
_HALF_EDGE = 4.0
"""The slope, in CIELAB units a pixel, that counts as half an edge. Faint and bold edges then count much alike."""
_HEADROOM = 1.4

Map = NDArray[np.float32]


@dataclass(frozen=True)
class Lane:
    """Points of a lane are (across, along), from the middle of the row of pads."""

    to_reference: Floats
    """A homography."""

    @classmethod
    def of(cls, reference: Rgb, pads: Quads) -> Self | None:
        """None unless the pads lie in one line. A lone pad's strip runs whichever way has the longer edges."""
        centres, side = pads.mean(axis=1), float(np.median(geometry.sides(pads)))
        middle = centres.mean(axis=0)
        directions = np.linalg.svd(centres - middle)[2][:1] if len(pads) > 1 else np.eye(2)[::-1]
        lanes = [cls(_frame(middle, direction, side)) for direction in directions]
        across, along = np.abs(lanes[0].points(centres)).max(axis=0) / WIDTH
        if across > _IN_LINE or along > _LONGEST / 2:
            return None
        return max((lane._fitted(reference, centres) for lane in lanes), key=lambda lane: lane._runs_on(reference))

    def points(self, in_reference: Floats) -> Floats:
        return geometry.unproject(in_reference, self.to_reference)

    def view(self, rgb: Rgb, homography: Floats, reach: Size, gain: Floats | float = 1) -> Map:
        """The lane in CIELAB, `reach` pixels each way from its middle. `homography` takes the reference to `rgb`."""
        size = (2 * reach[0], 2 * reach[1])
        quad = geometry.project(geometry.outline(size)[0] - reach, homography @ self.to_reference)
        return lab_of(geometry.cut(rgb, quad, size) * np.asarray(gain, np.float32))

    def _fitted(self, reference: Rgb, centres: Floats) -> Self:
        """Centred between the strip's long edges, and scaled to them. A box may be far smaller than its pad."""
        along, reach = self.points(centres)[:, 1], 3 * WIDTH
        length = round(np.abs(along).max()) + 2 * WIDTH
        edges = edges_of(self.view(reference, np.eye(3), (reach, length)))[..., 0]
        beside_pads = edges[(np.rint(along).astype(int)[:, None] + length + np.arange(-3, 3)).ravel()].mean(axis=0)
        left, right = _first_peak(beside_pads[:reach][::-1]), _first_peak(beside_pads[reach:])
        zoom = (left + right + 1) / WIDTH
        return type(self)(self.to_reference @ np.array([[zoom, 0, (right - left) / 2], [0, zoom, 0], [0, 0, 1]]))

    def _runs_on(self, reference: Rgb) -> float:
        """How clearly both long edges continue past the middle pad, at either end."""
        edges = edges_of(self.view(reference, np.eye(3), (WIDTH // 2 + 2, 5 * WIDTH // 2)))[..., 0]
        both = np.minimum(edges[:, :4].max(axis=1), edges[:, -4:].max(axis=1))
        return float(max(both[: 2 * WIDTH].mean(), both[-2 * WIDTH :].mean()))


def lab_of(colours: NDArray) -> Map:
    """Nearly CIELAB, from sRGB that may be over 255: a strip can be whiter than the card that set the gain."""
    return np.asarray(to_lab((colours / _HEADROOM).clip(0, 255)) * _HEADROOM, np.float32)


def edges_of(lab: Map) -> Map:
    """(along, across, 2), from 0 to 1: edges that run along the strip, and those that cross it."""
    slopes = np.stack([cv2.Sobel(lab, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))], axis=2)
    steepness = np.sqrt(np.einsum("yxdc,yxdc->yxd", slopes, slopes))
    return np.asarray(steepness / (steepness + _HALF_EDGE), np.float32)


def colour_at(lab: Map, row: int) -> Floats:
    """In the middle of a view of the lane."""
    middle = lab.shape[1] // 2
    return np.asarray(np.median(lab[row - 2 : row + 2, middle - 3 : middle + 3], axis=(0, 1)), float)


def _frame(middle: Floats, direction: Floats, width: float) -> Floats:
    x, y = direction * width / WIDTH
    return np.array([[y, x, middle[0]], [-x, y, middle[1]], [0, 0, 1]])


def _first_peak(edges: Map) -> int:
    """Outwards from a box's centre. With no edge in reach, the box's own side."""
    for index in range(WIDTH // 4, len(edges) - 1):
        if edges[index] >= max(edges[index + 1], 0.6 * edges[WIDTH // 4 :].max(), 0.25):
            return index
    return WIDTH // 2
