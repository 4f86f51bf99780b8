"""Find a loose strip, once the card or holder around it has been aligned.

Pads in one line may be on a strip. Every shift, turn and slight stretch of it is scored by how well the photo has the
reference's edges there, and colours that each pad can take. The best is believed only if it has those edges, and is
clearly better than any that would read other things as its pads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from math import ceil, cos, sin

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.profiles import Pad
from labeltool.records import Rgb
from labeltool.vision import geometry
from labeltool.vision.geometry import Floats
from labeltool.vision.lane import WIDTH, Lane, Map, colour_at, edges_of, lab_of

MANY = 5
"""So many pads in a line are taken to be a dipstick's."""

# In pixels of the lane.
_REACH = 5 * WIDTH
"""How far a strip may lie from its place in the reference, each way."""
_ALONG, _ACROSS = np.arange(-2 * _REACH, 2 * _REACH + 1)[:, None], np.arange(-_REACH, _REACH + 1)
"""The shifts that are tried. A strip that is too far along would otherwise be found a few pads short."""
_HALF = 3 * WIDTH // 4
"""Half the width of what is matched: the strip, and a little beside it."""
_BEYOND = 2 * WIDTH
"""How far past the first and last pads edges are matched. The tip and the handle tell one pad from the next."""
_PITCH = 1.4 * WIDTH
"""From one pad to the next, on most strips."""
_ELSEWHERE = 3 * WIDTH // 4
"""A strip this far off would have other things read as its pads."""

_TURN = np.radians(12)
_STRETCHES = (0.97, 1.03, 0.94, 1.06)
"""A strip that curls, or lies above its card, looks a little shorter or longer."""
_COLOUR_SPREAD = 20.0
"""In CIELAB. Wet pads lie about this far from their printed swatches."""
_ALIKE, _UNMOVED = 0.35, 0.85
"""Correlations with the reference's edges: the least for a strip, and one that needs no search."""
_LEAD = 0.1
"""The least lead over any other place, as a share of the lead that the strip has in the reference."""
_WIDE_LEAD = 0.2
_IN_SLOT = 0.1 * np.exp(-((_ACROSS / (WIDTH / 2)) ** 2))
"""A head start for staying in line. There is none for staying put lengthways, which would favour the wrong pad."""

Maps = list[tuple[float, Map]]
"""For each piece of a strip: where it lies along the strip, and how well it would fit at each pixel of the lane."""
Shift = tuple[int, int]
"""Along and across."""


@dataclass(frozen=True)
class Sighting:
    motion: Floats
    """A homography, from where the strip lies in the reference to where it would lie there now."""
    lab: Map
    """The strip as it was found, upright, in CIELAB."""


@dataclass(frozen=True)
class _Fit:
    turn: float
    stretch: float
    scores: Map
    """For each shift."""

    @property
    def score(self) -> float:
        return float(self.scores.max())

    @property
    def shift(self) -> Shift:
        along, across = np.unravel_index(self.scores.argmax(), self.scores.shape)
        return int(_ALONG[along, 0]), int(_ACROSS[across])

    @property
    def move(self) -> Floats:
        (along, across), x, y = self.shift, sin(self.turn), cos(self.turn)
        return np.array([[y, self.stretch * x, across], [-x, self.stretch * y, along], [0, 0, 1]])


class StripFinder:
    def __init__(self, reference: Rgb, lane: Lane, pads: Sequence[Pad]) -> None:
        self.lane = lane
        along = lane.points(geometry.quads_of(pad.box for pad in pads).mean(axis=1))[:, 1]
        self._length = WIDTH * ceil((np.abs(along).max() + _BEYOND) / WIDTH)
        places = [*along, *_places_around(along)]
        furthest = max(self._length, np.abs(places).max() + WIDTH / 2)
        self._view = (_REACH + _HALF + ceil(furthest * _TURN), 2 * _REACH + ceil(furthest * max(_STRETCHES)))
        self.rows = np.rint(along).astype(int) + self._length
        """Where each pad lies along a sighting."""
        clear = np.abs(np.arange(2 * self._length)[:, None] - self.rows).min(axis=1) > WIDTH // 2 + 2
        self._constant = clear | (len(pads) >= MANY)
        """The rows that show whether anything moved. A few pads may be in a fixed cartridge, and fade to nothing."""
        self.own = self._sight(reference, np.eye(3), np.eye(3), 1)
        self._edges = edges_of(self.own.lab)
        template = self._edges - self._edges.mean(axis=(0, 1))
        self._pieces = np.split(template / (2 * (template**2).sum(axis=(0, 1)) + 1), 2 * self._length // WIDTH)
        lab = lane.view(reference, np.eye(3), self._view)
        charts = [[lab_of(np.array(level.rgb)) for level in pad.levels] for pad in pads] + [[]] * len(places)
        self._colours = [
            (float(place), np.vstack([colour_at(lab, round(place) + self._view[1]), *chart]))
            for place, chart in zip(places, charts, strict=False)
        ]
        self._scenery = np.ascontiguousarray(edges_of(lab)[..., 1])
        own = _best_of(self._fits(self._edge_maps(lab) + self._colour_maps(lab)))
        self._least_lead = _LEAD * _lead(own, (0, 0))
        self._printed = np.where(np.abs(_ACROSS) > WIDTH, cv2.dilate(own, np.ones((5, 5))) / 0.85, -np.inf)
        """Beside the strip, a score must beat the card's own: a column of swatches looks much like a strip."""

    def find(self, rgb: Rgb, homography: Floats, gain: Floats | float) -> Sighting | None:
        """`homography` takes the reference's card to the photo, and `gain` the photo's colours to the reference's."""
        lab = self.lane.view(rgb, homography, self._view, gain)
        seen = self._sight(rgb, homography, np.eye(3), gain)
        if self._likeness(seen, self._constant).min() > _UNMOVED and self._has_same_ends(lab):
            return seen
        edges = self._edge_maps(lab)
        fits = self._fits(edges + self._colour_maps(lab), self._printed)
        best = max(fits, key=lambda fit: fit.score)
        seen = self._sight(rgb, homography, best.move, gain)
        if not (self._is_clear(fits, best) and self._is_alike(seen)) or self._is_reversed(lab, best):
            return None
        is_near = max(map(abs, best.shift)) < _ELSEWHERE
        return seen if is_near or (self._edges_agree(edges, best) and not self._was_there(lab, best.shift)) else None

    def _sight(self, rgb: Rgb, homography: Floats, move: Floats, gain: Floats | float) -> Sighting:
        motion = self.lane.to_reference @ move @ np.linalg.inv(self.lane.to_reference)
        return Sighting(motion, self.lane.view(rgb, homography @ motion, (_HALF, self._length), gain))

    def _likeness(self, seen: Sighting, rows: slice | NDArray[np.bool_]) -> Floats:
        """Correlations with the reference's edges along the strip, which an empty slot has too, and across it."""
        ours, theirs = (each[rows].reshape(-1, 2) for each in (self._edges, edges_of(seen.lab)))
        ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
        return np.asarray((ours * theirs).mean(axis=0) / (ours.std(axis=0) * theirs.std(axis=0) + 1e-4))

    def _is_clear(self, fits: Sequence[_Fit], best: _Fit) -> bool:
        """One or two pads are easily mistaken for others on their strip, so they need a wide lead to move along it."""
        along = abs(best.shift[0])
        least = _WIDE_LEAD if len(self.rows) < 3 and along >= _ELSEWHERE else self._least_lead
        return along <= _REACH and _lead(_best_of(fits), best.shift) >= least

    def _is_alike(self, seen: Sighting) -> bool:
        along, across = self._likeness(seen, slice(self.rows.min() - _HALF, self.rows.max() + _HALF))
        return bool(across >= _ALIKE and (len(self.rows) > 2 or along >= 2 * _ALIKE))

    def _has_same_ends(self, lab: Map) -> bool:
        ends = self._colours[len(self.rows) :]
        gaps = [np.linalg.norm(colour_at(lab, round(place) + self._view[1]) - colour) for place, colour in ends]
        return bool(max(gaps) < _COLOUR_SPREAD / 2)

    def _edges_agree(self, edges: Maps, best: _Fit) -> bool:
        """Colour alone never takes a strip elsewhere, or an abnormal pad could be traded for a normal neighbour."""
        scores = self._fit(edges, best.turn, best.stretch).scores
        return bool(scores[_around(best.shift, 2)].max() > scores[_around((0, 0), 3)].max())

    def _was_there(self, lab: Map, shift: Shift) -> bool:
        """Whether the reference shows the same thing in that place. A long strip may overlap its own old place."""
        if len(self.rows) >= MANY and abs(shift[1]) <= WIDTH:
            return False
        (x, y), slack = np.add(self._view, shift[::-1]), 3
        top, bottom = y + self.rows.min() - self._length - _HALF, y + self.rows.max() - self._length + _HALF
        now = np.ascontiguousarray(edges_of(lab)[top:bottom, x - WIDTH // 2 : x + WIDTH // 2, 1])
        then = self._scenery[top - slack : bottom + slack, x - WIDTH // 2 - slack : x + WIDTH // 2 + slack]
        return bool(cv2.matchTemplate(then, now, cv2.TM_CCOEFF_NORMED).max() > 0.7)

    def _is_reversed(self, lab: Map, best: _Fit) -> bool:
        if len(self.rows) < 3:
            return False
        turned = np.ascontiguousarray(lab[::-1, ::-1])
        maps = self._edge_maps(turned) + self._colour_maps(turned)
        return self._fit(maps, best.turn, best.stretch, self._printed[::-1, ::-1]).score > best.score + 0.02

    def _fits(self, maps: Maps, least: Map | float = -np.inf) -> list[_Fit]:
        """Every turn, from the slightest, and for a long strip stretches of the best few."""
        turns = sorted(np.linspace(-_TURN, _TURN, 2 * int(self._length * _TURN / 2) + 1), key=abs)
        fits = [self._fit(maps, turn, 1, least) for turn in turns]
        best = sorted(fits, key=lambda fit: -fit.score)[:3] if len(self.rows) > 2 else []
        return fits + [self._fit(maps, fit.turn, stretch, least) for fit, stretch in product(best, _STRETCHES)]

    def _fit(self, maps: Maps, turn: float, stretch: float, least: Map | float = -np.inf) -> _Fit:
        """Each piece was matched once: a turn or a stretch only shifts the pieces' maps."""
        total = np.tile(_IN_SLOT.astype(np.float32), (len(_ALONG), 1))
        for along, values in maps:
            left = self._view[0] - _REACH + round(along * stretch * sin(turn))
            top = self._view[1] - 2 * _REACH + round(along * stretch * cos(turn))
            total += values[top : top + total.shape[0], left : left + total.shape[1]]
        total[total < least] = 0
        return _Fit(turn, stretch, total)

    def _edge_maps(self, lab: Map) -> Maps:
        """On the reference's own strip they sum to about 1, and on clutter to 0."""
        edges = cv2.copyMakeBorder(edges_of(lab), WIDTH // 2, WIDTH // 2, _HALF, _HALF, cv2.BORDER_CONSTANT)
        return [
            ((index + 0.5) * WIDTH - self._length, np.asarray(cv2.matchTemplate(edges, piece, cv2.TM_CCORR)))
            for index, piece in enumerate(self._pieces)
        ]

    def _colour_maps(self, lab: Map) -> Maps:
        """How near each colour is to any that a pad can take, or to what the reference shows around the pads."""
        flat = lab.reshape(-1, 3)
        squares, maps = np.einsum("pc,pc->p", flat, flat), []
        for place, colours in self._colours:
            known = colours.astype(np.float32)
            gaps = squares + ((known**2).sum(axis=1)[:, None] - 2 * known @ flat.T).min(axis=0)
            near = np.exp(gaps / (-2 * _COLOUR_SPREAD**2)).reshape(lab.shape[:2])
            maps.append((place, cv2.blur(near, (WIDTH // 2,) * 2) / max(len(self.rows), 10)))
        return maps


def _places_around(along: Floats) -> list[float]:
    """Where further pads would lie, between and past those that have boxes. The fewer those, the more are needed."""
    steps = _PITCH * np.arange(1, 3 if len(along) >= MANY else 5)
    between = (np.linspace(a, b, round((b - a) / _PITCH) + 1)[1:-1] for a, b in pairwise(np.sort(along)))
    return np.concatenate([along.min() - steps, *between, along.max() + steps]).tolist()


def _best_of(fits: Sequence[_Fit]) -> Map:
    return np.asarray(np.max([fit.scores for fit in fits], axis=0))


def _around(shift: Shift, reach: int) -> NDArray[np.bool_]:
    return (np.abs(_ALONG - shift[0]) < reach) & (np.abs(_ACROSS - shift[1]) < reach)


def _lead(scores: Map, shift: Shift) -> float:
    """How much better the strip fits about here than anywhere else."""
    return float(scores[_around(shift, 2)].max() - scores[~_around(shift, _ELSEWHERE)].max())
