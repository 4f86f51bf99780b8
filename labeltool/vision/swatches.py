"""Take colours from a photo of the maker's chart, and carry them into the reference photo's light."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labeltool.errors import LabeltoolError
from labeltool.profiles import Box, Fraction, rgb_of
from labeltool.records import Record, Rgb
from labeltool.vision import checks, geometry, settle
from labeltool.vision.align import Aligner
from labeltool.vision.colour import Correction, colours_in, fit_correction, to_lab
from labeltool.vision.decode import decode
from labeltool.vision.geometry import Floats, Quads, size_of

PATCH = "constant patch"

CLICK_REACH = 1 / 250
"""How far around a click the colour is taken, as a share of the photo's long side."""
CLEARLY_UNLIKE = 10
"""A distance in CIELAB."""

WRONG_PATCH = (
    "The constant patch looks too unlike itself in the cartridge's photo. "
    "Check which patch it is, or photograph the chart again in the rig's own light, with no glare."
)


class Spot(Record):
    """A box or a click that a person put on a photo."""

    id: str
    tool: str
    area: tuple[Fraction, Fraction, Fraction, Fraction]
    """Left, top, right and bottom, as fractions of the upright photo. A click has no width or height."""

    @classmethod
    def over(cls, box: Box, size: tuple[int, int], *, id: str, tool: str) -> Self:
        (x, y, width, height), (across, down) = box, size
        return cls(id=id, tool=tool, area=(x / across, y / down, (x + width) / across, (y + height) / down))

    def box(self, size: tuple[int, int]) -> Box:
        """In the pixels of a photo of this width and height."""
        left, top, right, bottom = (round(edge * side) for edge, side in zip(self.area, size * 2, strict=True))
        left, top = min(left, size[0] - 1), min(top, size[1] - 1)
        return left, top, max(right - left, 1), max(bottom - top, 1)


class Clicks(Record):
    """What a person clicked on a chart's photo."""

    spots: tuple[Spot, ...] = ()
    which_patch: int = 0
    """The index of the profile's patch that the click of the tool `PATCH` is on."""

    def of(self, tool: str) -> list[Spot]:
        return [spot for spot in self.spots if spot.tool == tool]


class ChartPhoto:
    """Where the cartridge is in view, all its patches tell the light. Otherwise a person points out one."""

    def __init__(self, photo: bytes, reference: bytes, pads: tuple[Box, ...], patches: tuple[Box, ...]) -> None:
        self.photo, self._rgb = photo, decode(photo)
        self._is_as_it_looks = photo == reference or not patches
        self._true = self._seen = np.empty((0, 3))
        self._in_view: NDArray[np.bool_] = np.zeros(len(patches), bool)
        if not self._is_as_it_looks:
            self._find(decode(reference), geometry.quads_of(pads), geometry.quads_of(patches))

    @property
    def patch_colours(self) -> list[str]:
        """As they look in the reference."""
        return _written(self._true)

    @property
    def patches_found(self) -> int:
        return int(self._in_view.sum())

    @property
    def needs_patch(self) -> bool:
        return not (self._is_as_it_looks or self.patches_found)

    def colours(self, clicks: Clicks, row: str) -> list[str]:
        """Of the swatches that were clicked with one tool, as `#rrggbb`."""
        if not (swatches := clicks.of(row)):
            return []
        seen = self._under(swatches)
        return _written(seen if self._is_as_it_looks else 255 * self._light(clicks).apply(seen / 255))

    def _find(self, reference: Rgb, pads: Quads, patches: Quads) -> None:
        self._true = colours_in(reference, geometry.scaled(patches, settle.CENTRE))
        if pose := Aligner(reference, pads, patches).find(self._rgb):
            centres = geometry.scaled(pose.place(patches), settle.CENTRE)
            self._seen = colours_in(self._rgb, centres)
            self._in_view = np.asarray(geometry.inside(centres, size_of(self._rgb)).all(axis=1))

    def _light(self, clicks: Clicks) -> Correction:
        if not self.needs_patch:
            seen, true = self._seen[self._in_view], self._true[self._in_view]
        elif clicks.of(PATCH) and clicks.which_patch < len(self._true):
            seen, true = self._under(clicks.of(PATCH)), self._true[[clicks.which_patch]]
        else:
            raise LabeltoolError("Choose Constant patch above the chart's photo, and click that patch in it.")
        correction = fit_correction(seen / 255, true / 255)
        if checks.check_patches(seen, true, correction):
            raise LabeltoolError(WRONG_PATCH)
        return correction

    def _under(self, clicks: Sequence[Spot]) -> Floats:
        points = np.array([click.area[:2] for click in clicks]) * size_of(self._rgb)
        around = max(1, CLICK_REACH * max(self._rgb.shape)) * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        return colours_in(self._rgb, points[:, None] + around)


chart_photo = lru_cache(maxsize=2)(ChartPhoto)
"""A page asks again after every click."""


def out_of_order(usual: Sequence[str], clicked: Sequence[str]) -> bool:
    """Whether two swatches that are clearly unlike in the usual row would fit it better if they changed places."""
    rows = to_lab(np.array([list(map(rgb_of, row)) for row in (usual, clicked)], float))
    steps, own_steps = rows[:, :, None] - rows[:, None]
    return bool((((steps * own_steps).sum(axis=2) < 0) & (np.linalg.norm(steps, axis=2) > CLEARLY_UNLIKE)).any())


def _written(colours: Floats) -> list[str]:
    return [f"#{colour.tobytes().hex()}" for colour in colours.round().clip(0, 255).astype(np.uint8)]
