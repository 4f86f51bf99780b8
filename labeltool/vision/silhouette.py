"""The outline of the one long part in a photo, to a fraction of a pixel.

An edge lies where the light is halfway between the background beside it and the part just inside it. Both are taken
at that very place, so uneven light and soft shadows do not move it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.errors import BadPhotoError
from labeltool.records import Rgb
from labeltool.vision import checks, geometry
from labeltool.vision.geometry import Floats, Picture

_SEARCH_PX = 512
_LEAST_AREA = 0.004
_LEAST_STEEP = 60
"""In Sobel's units. Without it, the noise on an empty belt would pass for edges."""
_LEAST_CONTRAST = 0.1
"""Of that between part and background. Where a glint leaves less, the edge is taken from its neighbours."""
_LEAST_REACH_PX = 6
_REACHES_A_PHOTO = 180
_CODED = np.arange(256) / 255
_FROM_SRGB = np.where(_CODED <= 0.04045, _CODED / 12.92, ((_CODED + 0.055) / 1.055) ** 2.4)
"""A lens blurs light, not sRGB values: halfway between two of those lies inside a dark part."""
_TO_SRGB = np.rint(np.interp(_CODED, _FROM_SRGB, np.arange(256))).astype(np.uint8)


@dataclass(frozen=True)
class Edge:
    """The outline as seen from one side of the strip, in pixels."""

    along: Floats
    out: Floats
    """How far the part reaches towards that side, from the strip's middle."""
    blur: Floats
    """The standard deviation of the blur, in the direction of `out`."""


@dataclass(frozen=True)
class Silhouette:
    """The part lies nearly level in a strip, whose x and y are counted from its middle."""

    sides: tuple[Edge, Edge]
    """Towards negative y, and positive."""
    ends: tuple[Edge, Edge]
    """Towards negative x, and positive."""
    to_photo: Floats
    """The affine transform from the strip to the photo."""
    reach: int
    """How far to each side of an edge the light was taken."""


def trace(photo: Rgb, *, linear: bool) -> Silhouette:
    grey = np.asarray(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), np.uint8)
    if linear:
        grey = _TO_SRGB[grey]
    reach = max(_LEAST_REACH_PX, max(grey.shape) // _REACHES_A_PHOTO)
    strip, to_photo = _level(grey, _locate(grey), margin=4 * reach)
    is_dark = strip[::3, ::3].mean() < np.median(np.concatenate([strip[0], strip[-1]]))
    mask, light = _mask(strip if is_dark else 255 - strip, reach), _FROM_SRGB if is_dark else 1 - _FROM_SRGB
    sides, ends = (
        (_edge(pixels, part, light, reach), _edge(pixels[::-1], part[::-1], light, reach))
        for pixels, part in ((strip, mask), (strip.T, mask.T))
    )
    return Silhouette(sides, ends, to_photo, reach)


def _locate(grey: Picture) -> Floats:
    """Points spread evenly over the part's convex hull. It is found by its edges, since a glint can cut it in two."""
    small = geometry.resize(grey, geometry.fitted(geometry.size_of(grey), _SEARCH_PX))
    hulls = sorted(map(cv2.convexHull, _blobs(_sharp(cv2.GaussianBlur(small, (0, 0), 1)), 3)), key=cv2.contourArea)
    if not hulls or cv2.contourArea(hulls[-1]) < _LEAST_AREA * small.size:
        raise BadPhotoError(checks.NO_PART)
    if hulls[-1].min() < 1 or (hulls[-1] >= np.subtract(geometry.size_of(small), 1)).any():
        raise BadPhotoError(checks.CUT_OFF)
    if len(hulls) > 1 and cv2.contourArea(hulls[-2]) > cv2.contourArea(hulls[-1]) / 2:
        raise BadPhotoError(checks.TWO_PARTS)
    return (np.argwhere(_filled(hulls[-1], small))[:, ::-1] + 0.5) * np.divide(grey.shape, small.shape)[::-1]


def _sharp(smooth: NDArray) -> NDArray:
    """Canny's edges, with thresholds that follow the picture's own contrast."""
    slopes = cv2.spatialGradient(smooth)
    steep = max(np.quantile(np.hypot(*(slope[::3, ::3] for slope in slopes)), 0.995), _LEAST_STEEP)
    return cv2.Canny(*slopes, 0.15 * steep, 0.3 * steep, L2gradient=True)


def _blobs(marks: NDArray, gap_px: int) -> Sequence[NDArray]:
    """Their outlines, about half a gap too wide. Closing would not do: it leaves a gap in a thin line open."""
    joined = cv2.dilate(marks, np.ones((gap_px | 1,) * 2, np.uint8))
    return cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def _filled(blob: NDArray, picture: Picture) -> NDArray[np.bool_]:
    return np.asarray(cv2.drawContours(np.zeros_like(picture), [blob], -1, 1, cv2.FILLED), np.uint8).view(bool)


def _level(grey: Picture, points: Floats, margin: int) -> tuple[Picture, Floats]:
    """A strip round the points, along their principal axis and at the photo's own scale."""
    axes = np.linalg.eigh(np.cov(points.T))[1][:, ::-1]
    turned = points @ axes
    size = np.ptp(turned, axis=0).astype(int) + 2 * margin
    middle = axes @ (turned.min(axis=0) + turned.max(axis=0)) / 2
    warp = np.column_stack([axes, middle - 0.5 - axes @ (size - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    strip = cv2.warpAffine(grey, warp, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(strip, np.uint8), np.column_stack([axes, middle])


def _mask(strip: Picture, reach: int) -> NDArray[np.bool_]:
    """The largest blob of sharp edges and deep darks. A shadow can be as dark as steel, but is not as sharp."""
    smooth = cv2.GaussianBlur(strip, (0, 0), reach / 6)
    sample = np.ascontiguousarray(smooth[::3, ::3])
    otsu = cv2.threshold(sample, 0, 255, cv2.THRESH_OTSU)[0]
    deep = smooth <= np.quantile(sample[sample <= max(otsu, sample.min())], 0.25)
    blobs = _blobs(_sharp(smooth) | deep, reach // 3)
    return _filled(max(blobs, key=lambda blob: cv2.contourArea(cv2.convexHull(blob))), strip)


def _edge(strip: Picture, mask: NDArray[np.bool_], light: Floats, reach: int) -> Edge:
    """Where each column first meets the part, coming from row 0."""
    columns = np.flatnonzero(mask.any(axis=0))
    first = mask.argmax(axis=0)[columns] + reach // 6 - reach
    values = light[strip[np.clip(first + np.arange(2 * reach)[:, None], 0, len(strip) - 1), columns]]
    outside, inside = values[: reach // 3].mean(axis=0), np.quantile(values[-2 * reach // 3 :], 0.4, axis=0)
    cover = (outside - values) / np.maximum(outside - inside, 1e-3)
    row = np.maximum((cover >= 0.5).argmax(axis=0), 1)
    before, after = (cover[at, np.arange(len(columns))] for at in (row - 1, row))
    step = np.maximum(after - before, 1e-3)
    contrast = np.median(light[strip[0]]) - np.median(inside)
    crossed = (before < 0.5) & (after >= 0.5) & (outside - inside > _LEAST_CONTRAST * abs(contrast))
    if crossed.sum() < max(reach, len(columns) / 2):
        raise BadPhotoError("The part has no clear outline. Check the focus, the light and the background.")
    out = (len(strip) - 1) / 2 - (first + row - (after - 0.5) / step)
    along = columns - (strip.shape[1] - 1) / 2
    blur = 1 / (step * np.sqrt(2 * np.pi))
    return Edge(along, *(np.interp(along, along[crossed], known[crossed]) for known in (out, blur)))
