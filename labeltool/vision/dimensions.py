"""What was measured on a photo, and what that means in millimetres and against the tolerances."""

from collections.abc import Sequence
from enum import StrEnum
from math import hypot
from statistics import median

import cv2
import numpy as np
from pydantic import BaseModel

from labeltool.profiles import DIMENSIONS, Calibration, Dimension, Limits, Tolerances
from labeltool.records import Rgb
from labeltool.vision import geometry

Point = tuple[float, float]
"""x and y, as fractions of the photo."""

NOT_CALIBRATED = "There is no calibration, so sizes are in pixels and sort nothing."

EDGES_KEY = "Blue lines: diameter. Green ticks: pitch. Orange lines: length."

_EDGE_COLOURS = {"diameter": (0, 114, 230), "pitch": (0, 170, 115), "length": (240, 140, 0)}
_FRACTION_BITS = 4


class Span(BaseModel, frozen=True):
    value: float
    uncertainty: float
    """Either way, at about 95%."""


class Measurement(BaseModel, frozen=True):
    """One photo's dimensions in pixels, or the reason that it has none."""

    size: tuple[int, int]
    px: dict[Dimension, Span] = {}
    edges: dict[Dimension, list[tuple[Point, Point]]] = {}
    """The straight lines that each dimension was taken between."""
    linear: bool = False
    """How the photo's values were read, as in a calibration."""
    problem: str | None = None


class Fit(StrEnum):
    GOOD = "good"
    TOO_LARGE = "too_large"
    TOO_SMALL = "too_small"
    UNSURE = "unsure"


class Gauged(BaseModel, frozen=True):
    """One part's dimensions, from all its photos."""

    px: dict[Dimension, Span] = {}
    mm: dict[Dimension, Span] = {}
    fit: Fit | None = None
    """None if size sorts nothing, for want of a calibration or of tolerances."""
    why: str | None = None
    """Why the fit is not good, or why there are no millimetres."""


def gauge(views: Sequence[Measurement], calibration: Calibration | None, tolerances: Tolerances) -> Gauged:
    """Judge a part by one or more photos from the calibrated camera. Each of them must have been measured."""
    problem = _problem(views, calibration)
    px = {} if any(view.problem for view in views) or not views else _combined(views)
    if calibration is None:
        return Gauged(px=px, why=problem or NOT_CALIBRATED)
    if problem:
        return Gauged(px=px, fit=Fit.UNSURE if tolerances.limits else None, why=problem)
    mm = {name: in_millimetres(name, span, calibration) for name, span in px.items()}
    findings = [_judge(name, mm.get(name), limits) for name, limits in tolerances.limits.items()]
    # A sure fault comes before a doubt, and the diameter before the rest.
    fit, why = min(findings, key=lambda found: (found[0] == Fit.GOOD, found[0] == Fit.UNSURE), default=(None, None))
    return Gauged(px=px, mm=mm, fit=fit, why=why)


def in_millimetres(name: Dimension, px: Span, calibration: Calibration) -> Span:
    # A pitch runs between edges that face the same way, so their offsets cancel.
    value = (px.value - (0 if name == "pitch" else calibration.edge_px)) * calibration.mm_per_px
    return Span(value=value, uncertainty=hypot(px.uncertainty * calibration.mm_per_px, value * calibration.uncertainty))


def draw_edges(photo: Rgb, measurement: Measurement, long_side: int) -> Rgb:
    """A copy of the photo at this size, with the lines that were measured between."""
    size = geometry.fitted(geometry.size_of(photo), long_side)
    picture = geometry.resize(photo, size)
    for name, lines in measurement.edges.items():
        ends = np.rint((np.multiply(lines, size) - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
        cv2.polylines(picture, list(ends), False, _EDGE_COLOURS[name], 2, cv2.LINE_AA, _FRACTION_BITS)
    return picture


def _problem(views: Sequence[Measurement], calibration: Calibration | None) -> str | None:
    for view in views:
        if view.problem:
            return view.problem
        if calibration and view.size != calibration.size:
            sizes = (f"{width} x {height}" for width, height in (calibration.size, view.size))
            return "The calibration is for photos of {} pixels, and this one has {}. Calibrate again.".format(*sizes)
    return None if views else "There is no photo to measure."


def _combined(views: Sequence[Measurement]) -> dict[Dimension, Span]:
    """The median of the views. Its uncertainty reaches to each of them, so an oval part is not passed by its middle."""
    combined = {}
    for name in DIMENSIONS:
        if spans := [view.px[name] for view in views if name in view.px]:
            value = median(span.value for span in spans)
            reach = max(hypot(span.value - value, span.uncertainty) for span in spans)
            combined[name] = Span(value=value, uncertainty=reach)
    return combined


def _judge(name: Dimension, mm: Span | None, limits: Limits) -> tuple[Fit, str | None]:
    if mm is None:
        return Fit.UNSURE, f"The {name} could not be measured."
    least, most, said = mm.value - mm.uncertainty, mm.value + mm.uncertainty, f"The {name} is {mm.value:.3f} mm"
    if least > limits.high:
        return Fit.TOO_LARGE, f"{said}, over the limit of {limits.high:.3f}."
    if most < limits.low:
        return Fit.TOO_SMALL, f"{said}, under the limit of {limits.low:.3f}."
    if limits.low <= least and most <= limits.high:
        return Fit.GOOD, None
    near = limits.high if most > limits.high else limits.low
    return Fit.UNSURE, f"{said}, give or take {mm.uncertainty:.3f}: too near the limit of {near:.3f} to tell."
