"""Bring a photo's colours into the reference photo's light, using patches whose colour never changes.

After shading and a gain a channel, what still differs at the patches is interpolated by a Gaussian process over colour.
Its prior leaves a lone patch as a plain white balance, makes a few an affine map, and lets many bend that map smoothly,
as a phone's tone curve does. Colours are sRGB from 0 to 1, where a gain is close to a gain in linear light.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from labeltool.records import Rgb
from labeltool.vision import geometry
from labeltool.vision.geometry import Floats, Picture, Quads

# The prior's standard deviations.
_OFFSET, _GAIN, _MIXING, _CURVE, _NOISE = 0.1, 0.2, 0.1, 0.03, 0.012
_CURVE_REACH = 0.4

_STRAY = 4.0
"""A patch this many standard deviations from what the others predict is glared or covered."""
_FEWEST_TO_VOTE = 5

_SHADING_SIDE = 64
_SHADING_SAMPLES = 160
_SHADING_LIMIT = 1.3
_NOTHING = geometry.quads_of([])


@dataclass(frozen=True)
class Correction:
    gain: Floats
    anchors: Floats
    """(patches, 3): the trusted patches, after the gain."""
    weights: Floats
    """(3, patches)"""
    surprises: Floats
    """For each trusted patch, its distance from what the others predict, in standard deviations."""

    def apply(self, colours: Floats) -> Floats:
        """(n, 3) to (n, 3)."""
        balanced = colours * self.gain
        return balanced + np.einsum("cnp,cp->nc", _covariance(balanced, self.anchors), self.weights)


def fit_correction(seen: Floats, true: Floats) -> Correction:
    """From (patches, 3) colours in a photo and in the reference. Up to a quarter of five or more may be left out."""
    correction = _fit(seen, true)
    for _ in range(len(seen) // 4 if len(seen) >= _FEWEST_TO_VOTE else 0):
        if correction.surprises.max() < _STRAY:
            break
        seen, true = (np.delete(colours, correction.surprises.argmax(), axis=0) for colours in (seen, true))
        correction = _fit(seen, true)
    return correction


def _fit(seen: Floats, true: Floats) -> Correction:
    gain = (true.sum(axis=0) + 0.01) / (seen.sum(axis=0) + 0.01)
    anchors = seen * gain
    precision = np.linalg.inv(_covariance(anchors, anchors) + _NOISE**2 * np.eye(len(seen)))
    weights = np.einsum("cpq,qc->cp", precision, true - anchors)
    # Leave-one-out residuals in closed form: Rasmussen and Williams, Gaussian Processes for Machine Learning, 5.12.
    surprises = np.sqrt((weights**2 / np.diagonal(precision, axis1=1, axis2=2)).mean(axis=0))
    return Correction(gain, anchors, weights, surprises)


def _covariance(these: Floats, those: Floats) -> Floats:
    """(3, these, those): one matrix a channel."""
    products = these @ those.T
    chroma = products - np.outer(these.sum(axis=1), those.sum(axis=1)) / 3
    distances = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * products
    shared = _OFFSET**2 + _MIXING**2 * chroma + _CURVE**2 * np.exp(-distances / (2 * _CURVE_REACH**2))
    return shared + _GAIN**2 * these.T[:, :, None] * those.T[:, None, :]


class Shading:
    """Measures how light varies across the card, on the pale housing around each box."""

    def __init__(self, view: Picture, quads: Quads, avoid: Quads = _NOTHING) -> None:
        """`view` is the reference in grey, and `quads` its pads and patches there. Nothing in `avoid` is used."""
        self._size = geometry.fitted(geometry.size_of(view), _SHADING_SIDE)
        self._reference = self._small(view)
        quads, avoid = (each * _SHADING_SIDE / max(view.shape) for each in (quads, avoid))
        housing = geometry.mask_without(np.concatenate([quads, avoid]), self._size) > 0
        plain = cv2.erode(self._reference * housing, np.ones((2, 2)))
        y, x = np.nonzero(plain >= 0.75 * np.percentile(plain, 90))
        nearest = geometry.nearest(quads, np.column_stack([x, y]).astype(float) + 0.5, _SHADING_SAMPLES)
        self._around = y[nearest], x[nearest]

    def measure(self, view: Picture) -> Floats:
        """How much more light each box has than is typical of the boxes, compared with the reference."""
        light = np.median((self._small(view) / self._reference)[self._around], axis=1)
        return np.asarray(light / np.median(light)).clip(1 / _SHADING_LIMIT, _SHADING_LIMIT)

    def _small(self, view: Picture) -> Floats:
        return geometry.resize(view, self._size).astype(float) + 1


def typical(tiles: Rgb) -> Floats:
    """The median colour of each of (n, height, width, 3) tiles, from 0 to 255."""
    return np.asarray(np.median(tiles.reshape(len(tiles), -1, 3), axis=1))


def colours_in(rgb: Rgb, quads: Quads, side: int = 8) -> Floats:
    """The median colour of each quad, sampled at `side` pixels square."""
    return typical(geometry.cut_all(rgb, quads, side))


def to_lab(colours: Floats) -> Floats:
    """From sRGB of any shape, 0 to 255."""
    flat = (colours / 255).astype(np.float32).reshape(-1, 1, 3)
    return cv2.cvtColor(flat, cv2.COLOR_RGB2Lab).reshape(colours.shape).astype(float)
