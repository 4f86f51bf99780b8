"""Find test photos that are near-duplicates of training photos."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from labeltool.records import Rgb

SIDE = 32
NEAR = 0.25
"""Of the distance that usually takes in a tenth of the photos. No fixed one would do: on a rig all look alike."""


def sketch(picture: Rgb) -> Rgb:
    """All that is compared of a picture, and small enough to hold thousands."""
    return np.asarray(cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def near_duplicates(tested: Sequence[Rgb], training: Sequence[Rgb]) -> list[tuple[int, int]]:
    """Pairs of indices. A change of size, compression or exposure does not hide a duplicate."""
    if not tested or len(training) < 3:
        return []
    neighbours = NearestNeighbors(n_neighbors=max(3, len(training) // 10)).fit(_standardised(training))
    gaps, nearest = neighbours.kneighbors(_standardised(tested))
    near = np.flatnonzero(gaps[:, 0] < NEAR * np.median(gaps[:, -1]))
    return [(int(index), int(nearest[index, 0])) for index in near]


def _standardised(pictures: Sequence[Rgb]) -> NDArray[np.float64]:
    flat = np.array([sketch(picture).ravel() for picture in pictures], float)
    flat -= flat.mean(axis=1, keepdims=True)
    flat /= flat.std(axis=1, keepdims=True) + 1
    return flat
