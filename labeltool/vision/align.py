"""Find the reference photo's scene in another photo."""

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.profiles import Box
from labeltool.records import Rgb

Floats = NDArray[np.float64]


def corners(box: Box) -> Floats:
    x, y, width, height = box
    return np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]], float)


def _features(rgb: Rgb) -> tuple[Floats, NDArray]:
    scale = 800 / max(rgb.shape)
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    points, descriptors = cv2.SIFT.create(1500).detectAndCompute(grey, None)
    return (np.array([point.pt for point in points]).reshape(-1, 2) + 0.5) / scale, descriptors


class Aligner:
    def __init__(self, reference: Rgb) -> None:
        self._points, self._descriptors = _features(reference)

    def find(self, rgb: Rgb) -> Floats | None:
        points, descriptors = _features(rgb)
        if min(len(points), len(self._points)) < 12:
            return None
        pairs = cv2.BFMatcher().knnMatch(self._descriptors, descriptors, k=2)
        good = np.array([(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < 0.75 * b.distance])
        if len(good) < 12:
            return None
        pose, inliers = cv2.findHomography(self._points[good[:, 0]], points[good[:, 1]], cv2.USAC_MAGSAC, 4.0)
        return None if pose is None or inliers.sum() < 12 else np.asarray(pose, float)
