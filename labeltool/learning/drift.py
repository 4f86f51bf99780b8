"""Tell when new photos stop looking like those that a version learned from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from labeltool.records import Rgb
from labeltool.vision import geometry
from labeltool.vision.checks import sharpness
from labeltool.vision.colour import to_lab

FENCE = 1.5
"""Tukey's: odd is this many interquartile ranges beyond the training photos' quartiles."""
ENOUGH = 0.4
"""The share of new photos that must be odd in one way. A few abnormal or spoiled ones are no drift."""
LEAST = np.array([4.0, 2.0, 2.0, 0.15, 3.0])
"""The least change that matters, in CIELAB units and for focus as a logarithm, however steady the rig was."""
WORDS = (
    ("darker", "brighter"),
    ("in another colour of light",) * 2,
    ("in another colour of light",) * 2,
    ("less sharp", None),
    (None, "unlike them in colour, as from a new lot"),
)
"""For each trait: too low and too high."""
CELLS = 6

Sight = tuple[Rgb, Rgb]
"""A photo's thumbnail, and its prepared picture."""


def odd_ways(training: Sequence[Sight], new: Sequence[Sight], pads: int) -> dict[str, list[int]]:
    """The indices of the new photos that are odd, for each way in which enough of them are."""
    usual, seen = (np.array([_light_and_focus(whole) for whole, _ in sights]) for sights in (training, new))
    known, fresh = (np.array([_colours(pixels, pads) for _, pixels in sights]) for sights in (training, new))
    usual, seen = np.c_[usual, _novelty(known, None)], np.c_[seen, _novelty(known, fresh)]
    low, high = np.percentile(usual, (25, 75), axis=0)
    slack = np.maximum(FENCE * (high - low), LEAST)
    odd: dict[str, set[int]] = {}
    for words, *sides in zip(WORDS, (seen < low - slack).T, (seen > high + slack).T, strict=True):
        for word, beyond in zip(words, sides, strict=True):
            if word:
                odd.setdefault(word, set()).update(np.flatnonzero(beyond).tolist())
    return {word: sorted(indices) for word, indices in odd.items() if len(indices) >= ENOUGH * len(new)}


def _light_and_focus(whole: Rgb) -> list[float]:
    colour = np.median(to_lab(whole[::4, ::4].astype(float)), axis=(0, 1))
    return [*colour, np.log(sharpness(whole) + 1e-3)]


def _colours(pixels: Rgb, pads: int) -> NDArray[np.float64]:
    """(cells, 3): of each pad, or of a grid too coarse to show a defect."""
    if pads:  # Any rows under the tiles show patches or the blank.
        pixels = pixels[: pixels.shape[1] // pads]
    return to_lab(geometry.resize(pixels, (pads, 1) if pads else (CELLS, CELLS)).astype(float)).reshape(-1, 3)


def _novelty(known: NDArray[np.float64], fresh: NDArray[np.float64] | None) -> NDArray[np.float64]:
    """How far a photo's newest colour lies from any seen in that cell. With no `fresh`, each known photo's."""
    gaps = [
        NearestNeighbors(n_neighbors=1).fit(known[:, cell]).kneighbors(None if fresh is None else fresh[:, cell])[0]
        for cell in range(known.shape[1])
    ]
    return np.hstack(gaps).max(axis=1)
