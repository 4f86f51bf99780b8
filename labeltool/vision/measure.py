"""A screw's major diameter, pitch and overall length in pixels, from its outline."""

from dataclasses import dataclass, replace
from math import hypot

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import find_peaks, peak_widths
from scipy.special import erf
from scipy.stats import norm, theilslopes

from labeltool.errors import BadPhotoError
from labeltool.profiles import Area, Dimension
from labeltool.records import Rgb
from labeltool.vision import geometry
from labeltool.vision.dimensions import Measurement, Span
from labeltool.vision.geometry import Floats
from labeltool.vision.silhouette import Edge, Silhouette, trace

Indices = NDArray[np.intp]

_LEAST_CRESTS = 3
_LEAST_DEPTH = 0.025
"""Of a thread, as a share of the part's width."""
_FULL_HEIGHT = 0.015
"""A crest that falls short of the others by more than this share of the diameter is run-out, tip or damage."""
_FLANK_SLOPE = np.tan(np.radians(30))
_EDGE_DOUBT_PX = 0.3
"""What is left of an edge pair's bias after calibration, at 95%."""
_NO_THREAD = "No thread was found. Lay the screw on its side, with at least three turns in view on each edge."
_UNEVEN = "The thread's two edges do not match. It may be damaged, dirty or hidden by a shadow."
_NO_PIN = "This is not a plain pin: its sides are not straight and parallel. Is it a screw?"
_BLURRED = "The photo is too blurred to measure. Focus the camera, and let the part come to rest."
_SIGNS = (-1, 1)


@dataclass(frozen=True)
class _Crests:
    """Along one side."""

    along: Floats
    out: Floats
    rounding: float = 0
    """How much of `out` makes up for blur."""


@dataclass(frozen=True)
class _Found:
    span: Span
    lines: Floats
    """(lines, 2, 2): the ends of each, in the strip."""


def measure(photo: Rgb, region: Area | None = None, *, pin: bool = False, linear: bool = False) -> Measurement:
    """Measure the one screw in the photo, or in a region of it. A `pin` has no thread, and so no pitch."""
    size = geometry.size_of(photo)
    rows, columns = geometry.window(region or (0, 0, 1, 1), size)
    try:
        outline = trace(photo[rows, columns], linear=linear)
        found = _dimensions(outline, pin)
    except BadPhotoError as error:
        return Measurement(size=size, problem=str(error))
    to_photo = outline.to_photo + np.array([[0, 0, columns.start], [0, 0, rows.start]])
    edges = {name: (cv2.transform(one.lines, to_photo) / size).round(5).tolist() for name, one in found.items()}
    return Measurement(size=size, px={name: one.span for name, one in found.items()}, edges=edges, linear=linear)


def _dimensions(outline: Silhouette, pin: bool) -> dict[Dimension, _Found]:
    blur = _blur(outline.sides)
    if blur > outline.reach / 4:
        raise BadPhotoError(_BLURRED)
    width = float(np.median(outline.sides[0].out + outline.sides[1].out))
    crests = [_Crests(side.along, side.out) if pin else _crests(side, width, blur) for side in outline.sides]
    diameter, axis = _diameter(*crests)
    if pin and (np.ptp(diameter.lines[0, :, 0]) < np.ptp(crests[0].along) / 2 or _is_ridged(outline.sides[0], width)):
        raise BadPhotoError(_NO_PIN)
    found: dict[Dimension, _Found] = {"diameter": diameter, "length": _length(outline, axis, width, blur)}
    return found if pin else found | {"pitch": _pitch(crests, diameter, axis)}


def _blur(sides: tuple[Edge, Edge]) -> float:
    """Square to the outline. A slanting edge looks softer along a column than it is."""
    square = [side.blur / np.hypot(1, np.gradient(uniform_filter1d(side.out, 3))) for side in sides]
    return float(np.median(np.concatenate(square)))


def _is_ridged(side: Edge, width: float) -> bool:
    return len(find_peaks(side.out, prominence=max(_LEAST_DEPTH * width, 2), width=2)[0]) >= _LEAST_CRESTS


def _crests(side: Edge, width: float, blur: float) -> _Crests:
    """The peaks of the outline that follow one another at an even spacing, which leaves out the head."""
    peaks, shape = find_peaks(side.out, prominence=max(_LEAST_DEPTH * width, 2), width=2, wlen=max(width, 3))
    if len(peaks) < _LEAST_CRESTS:
        raise BadPhotoError(_NO_THREAD)
    depth = np.sort(shape["prominences"])[-_LEAST_CRESTS]
    peaks = peaks[shape["prominences"] > 0.4 * depth]
    middles = np.mean(_flanks(side.out, peaks, side.out[peaks] - 0.3 * depth), axis=0)
    even = np.abs(np.diff(middles) / np.median(np.diff(middles)) - 1) < 0.2
    kept = np.append(even, False) | np.append(False, even)
    if kept.sum() < _LEAST_CRESTS:
        raise BadPhotoError(_NO_THREAD)
    tops = _tops(side.out, peaks[kept], blur)
    rounding = _rounding(side.out, peaks[kept], tops, blur)
    return _Crests(side.along[0] + middles[kept], tops + rounding, rounding)


def _flanks(out: Floats, peaks: Indices, levels: Floats) -> tuple[Floats, Floats]:
    """Where the outline falls to each peak's level, before and after it."""
    depths = out[peaks] - levels, np.zeros_like(peaks), np.full_like(peaks, len(out) - 1)
    return peak_widths(out, peaks, 1, depths)[2:]


def _tops(out: Floats, peaks: Indices, blur: float) -> Floats:
    """The mean of the middle of each crest. Its highest point alone would be raised by noise."""
    left, right = _flanks(out, peaks, out[peaks] - blur)
    middles = left + (right - left) * np.linspace(0.38, 0.62, 7)[:, None]
    return np.interp(middles, np.arange(len(out)), out).mean(axis=0)


def _rounding(out: Floats, peaks: Indices, tops: Floats, blur: float) -> float:
    """How far blur has worn the crests down.

    Straight flanks stay where they are, so they give the tooth's width. The answer is the height above the seen top
    at which a flat-topped tooth with those flanks, once blurred, is half dark at the seen top. Lengths are in blurs.
    """
    left, right = _flanks(out, peaks, tops - 2 * blur)
    heights, depths = np.linspace(0, 0.6, 31), np.arange(0.01, 5, 0.02)[:, None]
    half_widths = np.median(right - left) / (2 * blur) + _FLANK_SLOPE * (depths - heights - 2)
    dark = 0.02 * (norm.pdf(depths - heights) * erf(np.maximum(half_widths, 0) / np.sqrt(2))).sum(axis=0)
    return blur * float(np.interp(0.5, np.maximum.accumulate(dark), heights))


def _diameter(first: _Crests, second: _Crests) -> tuple[_Found, Floats]:
    """The gap between the lines of full crests, and the axis as slope and intercept.

    Opposite crests lie half a pitch apart, so each is taken against the line between its two opposite neighbours.
    """
    along = np.union1d(first.along, second.along)
    along = along[(along >= max(first.along[0], second.along[0])) & (along <= min(first.along[-1], second.along[-1]))]
    if len(along) < _LEAST_CRESTS:
        raise BadPhotoError(_NO_THREAD)
    near, far = (np.interp(along, side.along, side.out) for side in (first, second))
    widths = near + far
    usual = np.quantile(widths, 0.75, method="lower")
    full = np.argsort(np.abs(widths - usual))[: max((np.abs(widths / usual - 1) < _FULL_HEIGHT).sum(), _LEAST_CRESTS)]
    axis = np.polyfit(along[full], (far - near)[full] / 2, 1)
    width = np.median(widths[full])
    doubt = hypot(_EDGE_DOUBT_PX, widths[full].std(), (first.rounding + second.rounding) / 2)
    ends = np.array([along[full].min(), along[full].max()])
    lines = [np.column_stack([ends, np.polyval(axis, ends) + sign * width / 2]) for sign in _SIGNS]
    return _Found(Span(value=width / np.hypot(1, axis[0]), uncertainty=doubt), np.array(lines)), axis


def _pitch(crests: list[_Crests], diameter: _Found, axis: Floats) -> _Found:
    """The slope of the crests' places against their count, on both sides."""
    rough, other = (np.median(np.diff(side.along)) for side in crests)
    start, end = diameter.lines[0, :, 0] + (-rough, rough)
    inner = [(side.along > start) & (side.along < end) for side in crests]
    full = [replace(side, along=side.along[at], out=side.out[at]) for side, at in zip(crests, inner, strict=True)]
    turns = [np.cumsum(np.rint(np.diff(side.along, prepend=side.along[:1]) / rough)) for side in full]
    if abs(other / rough - 1) > 0.1 or min(map(len, turns)) < 2:
        raise BadPhotoError(_UNEVEN)
    # A crest that the head or the tip cuts into is off centre, so the fit is Theil and Sen's.
    fits = np.array([theilslopes(side.along, count) for side, count in zip(full, turns, strict=True)])
    pitch, _, low, high = fits.mean(axis=0) * np.hypot(1, axis[0])
    ticks = [
        [(x, sign * out), (x, sign * (out + rough / 3))]
        for sign, side in zip(_SIGNS, full, strict=True)
        for x, out in zip(side.along, side.out, strict=True)
    ]
    return _Found(
        Span(value=pitch, uncertainty=np.hypot((high - low) / 2, _EDGE_DOUBT_PX / turns[0][-1])), np.array(ticks)
    )


def _length(outline: Silhouette, axis: Floats, width: float, blur: float) -> _Found:
    """From end to end along the axis, head included."""
    along = np.array([1, axis[0]]) / np.hypot(1, axis[0])
    across = np.array([-along[1], along[0]])
    lines, length = [], 0.0
    for sign, end in zip(_SIGNS, outline.ends, strict=True):
        out = median_filter(end.out * along[0] + sign * end.along * along[1], outline.reach | 1).max()
        lines.append((0, axis[1]) + (sign * out - axis[1] * along[1]) * along + np.outer(_SIGNS, across) * width)
        length += out
    return _Found(Span(value=length, uncertainty=np.hypot(_EDGE_DOUBT_PX, blur)), np.array(lines))
