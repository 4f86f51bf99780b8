"""Is a photo fit to be read? Each check gives a sentence that says what to fix, or None.

Where there is a reference photo, the limits are relative to it, so they suit any cartridge and rig.
"""

import re

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.profiles import Pad
from labeltool.records import Rgb
from labeltool.vision import geometry
from labeltool.vision.colour import Correction, to_lab, typical
from labeltool.vision.geometry import Floats, Picture, Quads

NO_CARTRIDGE = "No cartridge found. Put one in view, in focus, and capture again."
BLANK = "The photo is blank. Put a cartridge in view and capture again."
BLURRED = "The photo is blurred. Focus the camera, keep it still and capture again."
TOO_DARK = "The photo is too dark. Add light or raise the exposure, and capture again."
TOO_BRIGHT = "The photo is too bright. Dim the light or lower the exposure, and capture again."
WRONG_LIGHT = "The light has a strong colour cast. Use the rig's own lamp and capture again."
WRONG_PATCHES = (
    "The colour patches look wrong. Check that the cartridge is in, with no cover or glare, and capture again."
)
TOO_SMALL = "The photo is too small to hold {}. Use photos of the size that the profile was made for."
TOO_FAR = "The cartridge is too small in the photo. Move closer or raise the resolution, and capture again."
OUT_OF_VIEW = "{} is out of view. Centre the cartridge and capture again."
COVERED = "The {} pad is covered. Clear the view and capture again."
MISSING = "The {} pad looks blank or missing. Check the cartridge and capture again."
UNEVEN = "The {} pad is patchy or out of place. Seat the cartridge, clear the view and capture again."
GLARE = "Glare on the {} pad. Tilt the cartridge or the lamp and capture again."
GLARE_SOMEWHERE = "Glare on a pad. Tilt the cartridge or the lamp and capture again."
NO_STRIP = "The strip was not found. Lay it flat and uncovered, as it lay at set-up, and capture again."
GLARE_ON_BLANK = "Glare on the blank. Tilt the cartridge or the lamp and capture again."
UNEVEN_BLANK = "The blank is patchy or out of place. Check that it is wetted and in its place, and capture again."
NO_PART = "No part was found. Put one part on a plain background that contrasts with it."
CUT_OFF = "The part runs off the edge of the photo. Move it towards the middle."
TWO_PARTS = "There is more than one part in the photo. Photograph one at a time."

CAUSES = {
    "Cartridge not found": (NO_CARTRIDGE, BLANK),
    "Strip not found": (NO_STRIP,),
    "Blurred": (BLURRED,),
    "Too dark": (TOO_DARK,),
    "Too bright": (TOO_BRIGHT,),
    "Colour cast": (WRONG_LIGHT,),
    "Colour patches look wrong": (WRONG_PATCHES,),
    "Too small": (TOO_SMALL, TOO_FAR),
    "Out of view": (OUT_OF_VIEW, CUT_OFF),
    "Pad covered": (COVERED,),
    "Pad missing": (MISSING,),
    "Pad patchy or out of place": (UNEVEN,),
    "Blank patchy or out of place": (UNEVEN_BLANK,),
    "Glare": (GLARE, GLARE_SOMEWHERE, GLARE_ON_BLANK),
    "Part not found": (NO_PART,),
    "More than one part": (TWO_PARTS,),
}
"""Every message above, under a few words by which to count photos."""

_CLIPPED = 251
_BLUR = 2.0
"""The most blur beyond the reference's own, as a Gaussian's standard deviation in pixels of the straightened view."""


def cause_of(message: str) -> str | None:
    """Name a problem's cause in a few words, such as "Glare". None if no check of a photo gives this message."""
    for cause, templates in CAUSES.items():
        if any(re.fullmatch(".+".join(map(re.escape, each.split("{}"))), message, re.DOTALL) for each in templates):
            return cause
    return None


def check_unaligned(rgb: Rgb) -> str | None:
    """What can be told with no reference. A crop may lie on black, so only its lit part is judged."""
    small = _thumbnail(rgb)
    darkest, brightest = np.percentile(small, (0.5, 99.5), axis=(0, 1))
    if brightest.max() < 50:
        return TOO_DARK
    peaks = _peak(small)
    if (peaks[peaks > 25] >= _CLIPPED).mean() > 0.8 and (_floor(small) >= _CLIPPED).mean() > 0.02:
        return TOO_BRIGHT
    # A tight crop of one pad is flat too, but has a colour.
    return BLANK if (brightest - darkest).max() < 16 and np.ptp(brightest) < 24 else None


def check_spots(rgb: Rgb) -> str | None:
    """With no pad boxes, glare is a burnt-out spot with colour all around it."""
    small = _thumbnail(rgb)
    count, labels, stats, _ = cv2.connectedComponentsWithStats((_floor(small) >= _CLIPPED).astype(np.uint8))
    coloured = _peak(small) - _floor(small) > 40
    for label in range(1, count):
        if stats[label, cv2.CC_STAT_AREA] > max(4, labels.size / 1000):
            distance = cv2.distanceTransform((labels != label).astype(np.uint8), cv2.DIST_L2, 3)
            if any(coloured[np.ceil(distance) == ring].mean() > 0.9 for ring in range(2, min(7, int(distance.max())))):
                return GLARE_SOMEWHERE
    return None


class SceneChecks:
    """Compares a straightened grey view with the reference's."""

    def __init__(self, view: Picture, pads: Quads, scale: float, *, corrected: bool) -> None:
        """`scale` is pixels of the view to one of the reference; `corrected`, whether patches make up for the light."""
        self._leeway = 2.0 if corrected else 1.25
        self._white = _white(view)
        self._clipped = float((view >= _CLIPPED).mean())
        self._housing = cv2.erode(geometry.mask_without(pads, geometry.size_of(view)), np.ones((5, 5), np.uint8)) > 0
        self._least_sharpness = self._sharpness(np.asarray(cv2.GaussianBlur(view, (0, 0), max(_BLUR, scale))))
        self._edges = _edges(view)
        outside = ~np.any([_extent(view, quad) for quad in pads], axis=0)
        self._rims = [_rim(view, quad, outside & (self._edges > 0.015)) for quad in pads]

    def exposure(self, view: Picture) -> str | None:
        white = _white(view)
        if white < self._white / self._leeway:
            return TOO_DARK
        if white > self._white * self._leeway or (view >= _CLIPPED).mean() > self._clipped + 0.25:
            return TOO_BRIGHT
        return None

    def focus(self, view: Picture) -> str | None:
        return BLURRED if (self._sharpness(view) < self._least_sharpness).any() else None

    def cover(self, view: Picture, pads: tuple[Pad, ...], slipped: list[bool]) -> str | None:
        """A finger or a slip of paper hides the edges on every side of a pad; another printing changes only some.

        The edges of a pad that has slipped have moved with it, so they say nothing.
        """
        edges = cv2.dilate(_edges(view), np.ones((5, 5), np.uint8))
        for pad, rim, moved in zip(pads, self._rims, slipped, strict=False):  # The blank comes last.
            kept = [(edges.flat[side] > 0.25 * self._edges.flat[side]).mean() for side in rim]
            if not moved and len(kept) >= 2 and max(kept) < 0.6:
                return COVERED.format(pad.name)
        return None

    def _sharpness(self, view: Picture) -> Floats:
        """In four directions, since shake blurs only one: the steepest edges' slope against their slope over a span."""
        fine = cv2.GaussianBlur(view.astype(np.float32), (5, 5), 0.8)
        coarse = cv2.GaussianBlur(fine, (13, 13), 3)
        return np.sqrt(np.sqrt(self._steepness(fine) / (self._steepness(coarse) + 1e-6)))

    def _steepness(self, grey: cv2.typing.MatLike) -> Floats:
        """Fourth powers, so that edges outweigh noise."""
        across, down = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
        slopes = (across, down, across + down, across - down)
        mask = self._housing.view(np.uint8)
        return np.array([cv2.norm(slope * slope, cv2.NORM_L2SQR, mask) for slope in slopes])


def check_patches(seen: Floats, true: Floats, correction: Correction) -> str | None:
    """Takes (patches, 3) colours from 0 to 255, in the photo and in the reference."""
    if ((seen >= _CLIPPED) & (true < _CLIPPED - 15)).any(axis=1).mean() > 0.3:
        return TOO_BRIGHT
    surprise = np.sqrt(np.mean(correction.surprises**2))
    # Another printing of the card puts every patch a little off. A cover puts some far off.
    is_even = len(seen) >= 8 and surprise < 1.35 * np.median(correction.surprises)
    if surprise > (5 if is_even else 3.5) or not 0.4 < correction.gain.mean() < 2.5:
        return WRONG_PATCHES
    return WRONG_LIGHT if correction.gain.max() > 1.8 * correction.gain.min() else None


def check_place(pad: Pad, tile: Rgb, backgrounds: Floats) -> str | None:
    """On a corrected tile. Beside dark housing that has come into the tile, the pad itself would pass for glare."""
    cells = to_lab(geometry.resize(tile, (8, 8)).astype(float)).reshape(-1, 1, 3)
    housing = (np.linalg.norm(cells - backgrounds[backgrounds[:, 0] < 40], axis=2) < 15).any(axis=1)
    return UNEVEN.format(pad.name) if housing.mean() > 0.15 and np.ptp(cells[..., 0]) > 30 else None


def check_glare(pad: Pad, tile: Rgb) -> str | None:
    """On a tile as photographed. Glare adds white, which lifts even the pad's weakest channel."""
    palest = max((min(level.rgb) for level in pad.levels), default=0)
    return GLARE.format(pad.name) if _is_glared(tile, palest) else None


def check_blank(tile: Rgb) -> str | None:
    """On the blank's tile as photographed. A clear sample leaves it white, so only a spot counts as glare."""
    if _is_glared(tile, int(typical(tile[None]).min())):
        return GLARE_ON_BLANK
    return UNEVEN_BLANK if _is_patchy(tile) else None


def _is_glared(tile: Rgb, palest: int) -> bool:
    low, middle, spot = np.percentile(cv2.blur(_floor(tile), (5, 5)), (15, 50, 96))
    # A spot may fill most of the tile, but if the chart has colours as pale, the rest may just be dark specks.
    base = low if spot > max(palest + 20, low + 40) else middle
    # The grain of a pad that is nearly white burns out here and there, and its colour is none the worse.
    burnt = spot > _CLIPPED + 1 and palest < _CLIPPED - 4 and not spot - 20 < middle < _CLIPPED
    return bool(burnt or spot - base > max(28, 0.35 * (255 - base)))


def _is_patchy(tile: Rgb) -> bool:
    cells = to_lab(geometry.resize(tile, (4, 4)).astype(float))
    return bool((np.linalg.norm(cells - to_lab(typical(tile[None])), axis=2) > 25).mean() > 0.2)


def check_colour(pad: Pad, tile: Rgb, backgrounds: Floats) -> str | None:
    """On a corrected tile. `backgrounds` are (n, 3) CIELAB colours that would show if the pad were not there."""
    colour = to_lab(typical(tile[None]))
    if _is_patchy(tile):
        return UNEVEN.format(pad.name)
    if pad.levels and (np.linalg.norm(backgrounds - colour, axis=1) < 12).any():
        chart = to_lab(np.array([level.rgb for level in pad.levels], float))
        if np.linalg.norm(chart - colour, axis=1).min() > 30:
            return MISSING.format(pad.name)
    return None


def background_of(reference: Rgb) -> Floats:
    """The usual pale colour in CIELAB, which is what an empty holder shows."""
    pixels = _thumbnail(reference).reshape(-1, 3)
    lightness = pixels.sum(axis=1)
    return to_lab(np.median(pixels[lightness >= np.percentile(lightness, 80)], axis=0))


def _thumbnail(rgb: Rgb) -> Rgb:
    return geometry.resize(rgb, geometry.fitted(geometry.size_of(rgb), min(128, max(rgb.shape[:2]))))


def _peak(rgb: Rgb) -> Picture:
    return np.asarray(rgb.max(axis=2))


def _floor(rgb: Rgb) -> Picture:
    return np.asarray(rgb.min(axis=2))


def _white(view: Picture) -> float:
    return float(np.percentile(view[::4, ::4], 90)) + 1


def _edges(view: Picture) -> NDArray[np.float32]:
    """The slope at each pixel, as a share of the view's white."""
    smooth = cv2.GaussianBlur(view.astype(np.float32), (5, 5), 1)
    return np.asarray(cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)) / (8 * _white(view)))


def _extent(view: Picture, quad: Floats) -> NDArray[np.bool_]:
    """The pad with its own outline, which fades as the pad pales. A box may be only a small part of its pad."""
    size = geometry.size_of(view)
    box = geometry.mask_without(quad[None], size) == 0
    fence = np.pad(geometry.mask_without(geometry.scaled(quad[None], 5), size), 1)
    x, y = quad.mean(axis=0).astype(int).tolist()
    flags = cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY | 1 << 8 | 4
    area = cv2.floodFill(cv2.medianBlur(view, 5), fence, (x, y), 0, 10, 10, flags)[0]
    # If the fill ran on over the housing, the pad is as pale as that and has no outline to lose.
    pad = (box | (fence[1:-1, 1:-1] == 1) if area < 10 * box.sum() else box).astype(np.uint8)
    kernel = np.ones((7, 7), np.uint8)
    # Opening cuts off print of the pad's own grey that the fill has run into.
    return cv2.dilate(((cv2.morphologyEx(pad, cv2.MORPH_OPEN, kernel) > 0) | box).astype(np.uint8), kernel) > 0


def _rim(view: Picture, quad: Floats, edges: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """The flat indices of the housing's edges close to a pad, for each of its sides that has some."""
    distance = cv2.distanceTransform((~_extent(view, quad)).astype(np.uint8), cv2.DIST_L2, 3)
    y, x = np.nonzero(edges & (distance < max(6, 0.4 * geometry.sides(quad).min())))
    centre_x, centre_y = quad.mean(axis=0)
    quarters = np.rint(np.arctan2(y - centre_y, x - centre_x) / (np.pi / 2)) % 4
    sides = [np.ravel_multi_index((y, x), view.shape)[quarters == quarter] for quarter in range(4)]
    return [side for side in sides if len(side) >= 30]


def sharpness(rgb: Rgb) -> float:
    """Fine detail as a share of contrast. It means something only beside other photos of the same kind of thing."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return float(cv2.Laplacian(grey, cv2.CV_32F, ksize=3).std() / (grey.std() + 1))
