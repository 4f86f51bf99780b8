"""Tell the thing that is inspected from what lies around it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.records import Rgb
from labeltool.vision import geometry
from labeltool.vision.colour import to_lab

SIDE = 64
CONTRAST = 15
"""In CIELAB units, between the thing and the picture's rim."""
SPECK = 0.15
"""A blob under this share of the largest is a crumb or a reflection."""
PLAIN_RIM = 0.8
"""The share of the picture's rim that must be clear of the thing."""


def foreground(pixels: Rgb) -> NDArray[np.bool_] | None:
    """(SIDE, SIDE): the hull of what stands out from the rim, with a margin. None if the thing fills the picture."""
    colours = to_lab(geometry.resize(pixels, (SIDE, SIDE)).astype(float))
    gaps = np.linalg.norm(colours - np.median(geometry.rim(colours), axis=0), axis=-1).clip(0, 255).astype(np.uint8)
    standing_out = cv2.threshold(gaps, 0, 1, cv2.THRESH_OTSU)[1].astype(np.uint8)
    if not standing_out.any() or gaps[standing_out > 0].mean() < CONTRAST:
        return None
    _, blobs, sizes, _ = cv2.connectedComponentsWithStats(standing_out)
    areas = sizes[1:, cv2.CC_STAT_AREA]
    large = np.isin(blobs, 1 + np.flatnonzero(areas >= SPECK * areas.max()))
    hull = cv2.fillConvexPoly(np.zeros_like(gaps), cv2.convexHull(np.argwhere(large)[:, ::-1].astype(np.int32)), 1)
    return cv2.dilate(hull, np.ones((5, 5), np.uint8)) > 0 if 1 - geometry.rim(hull).mean() >= PLAIN_RIM else None
