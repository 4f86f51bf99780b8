"""Follow a pad that has slipped in its box, as those on a loose strip do.

The sampled centre never leaves the box. It moves only away from housing that has come into the box, and never on to a
colour that the reference shows beside the box, so a pale pad cannot be traded for the housing.
"""

from itertools import product

import numpy as np

from labeltool.records import Rgb
from labeltool.vision import geometry
from labeltool.vision.colour import colours_in, to_lab
from labeltool.vision.geometry import Floats

CENTRE = 0.5
"""The share of a box's width and height that is sampled."""
CELLS = 16

_WINDOW = round(CELLS * CENTRE)
_REACH = (CELLS - _WINDOW) // 2
_STEPS = np.array([step for step in product((-_REACH, -_REACH // 2, 0, _REACH // 2, _REACH), repeat=2) if any(step)])
# Distances in CIELAB.
_EVEN = 4.0
_SAME = 15.0


def part_of(quad: Floats, shift: Floats, share: float) -> Floats:
    """A smaller copy of a box, shifted by shares of the box's own width and height."""
    part = geometry.scaled(geometry.outline((1, 1))[0], share) + shift
    return geometry.project(part, geometry.homography_to(quad, (1, 1)))


def housing_beside(reference: Rgb, quad: Floats) -> Floats:
    """(3, 3, 3): the CIELAB colour just outside each side and corner of a box, around the pad's own."""
    spots = [part_of(quad, 0.7 * np.array([x, y]), 0.2) for y, x in product((-1, 0, 1), repeat=2)]
    return to_lab(colours_in(reference, np.array(spots), 4)).reshape(3, 3, 3)


def unlike_pad(housing: Floats) -> Floats:
    """(n, 3): the colours beside a box that are not just more of its pad."""
    return housing[np.linalg.norm(housing - housing[1, 1], axis=2) > _SAME]


def slip(box: Floats, housing: Floats) -> Floats:
    """How far to shift the sampled centre, in shares of the box. `box` is (CELLS, CELLS, 3), corrected, in CIELAB."""
    unshifted = _spread(_window(box, np.zeros(2, int)))
    if unshifted < _EVEN:
        return np.zeros(2)
    spreads = [_spread(_window(box, step)) if _leaves_housing(box, step, housing) else np.inf for step in _STEPS]
    return _STEPS[np.argmin(spreads)] / CELLS if min(spreads) < unshifted / 2 else np.zeros(2)


def _leaves_housing(box: Floats, step: Floats, housing: Floats) -> bool:
    x, y = np.sign(step)
    behind = box[CELLS // 2 - y * (CELLS // 2 - 2), CELLS // 2 - x * (CELLS // 2 - 2)]
    ahead = _window(box, step).mean(axis=(0, 1))
    around = np.delete(housing.reshape(9, 3), 4, axis=0)
    return bool(np.linalg.norm(around - behind, axis=1).min() < _SAME < np.linalg.norm(housing[y + 1, x + 1] - ahead))


def _window(box: Floats, step: Floats) -> Floats:
    x, y = step + _REACH
    return box[y : y + _WINDOW, x : x + _WINDOW]


def _spread(lab: Floats) -> float:
    return float(np.linalg.norm(lab.std(axis=(0, 1))))
