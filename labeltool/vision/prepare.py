"""The one way in which training, review and the rig prepare a photo."""

import cv2
import numpy as np

from labeltool.profiles import Box, Profile
from labeltool.records import Prepared, Region, Rgb
from labeltool.vision.align import Aligner, Floats, corners
from labeltool.vision.decode import decode

REVISION = 1
"""Goes up whenever the same photo would be prepared differently, so that caches can tell."""

TILE = 32
WHOLE = 96

Corners = tuple[tuple[float, float], ...]


def _cut(rgb: Rgb, quad: Floats, side: int) -> Rgb:
    warp = cv2.getPerspectiveTransform(np.float32(quad - 0.5), np.float32(corners((0, 0, side, side)) - 0.5))
    return cv2.warpPerspective(rgb, warp, (side, side), borderMode=cv2.BORDER_REPLICATE)


def _centre(quad: Floats) -> Floats:
    return quad.mean(0) + 0.6 * (quad - quad.mean(0))


def _fractions(quad: Floats, rgb: Rgb) -> Corners:
    return tuple((float(x) / rgb.shape[1], float(y) / rgb.shape[0]) for x, y in quad)


def _place(box: Box, pose: Floats) -> Floats:
    return cv2.perspectiveTransform(corners(box)[None], pose)[0]


class Preparer:
    def __init__(self, profile: Profile, reference: bytes | None) -> None:
        self._profile = profile
        self._reference = decode(reference) if reference else None
        self._aligner = Aligner(self._reference) if self._reference is not None else None

    @property
    def shape(self) -> tuple[int, int]:
        return (TILE, TILE * len(self._profile.pads)) if self._profile.pads else (WHOLE, WHOLE)

    def locate(self, rgb: Rgb) -> tuple[Corners, ...]:
        pose = self._aligner.find(rgb) if self._aligner else np.eye(3)
        return () if pose is None else tuple(_fractions(_place(pad.box, pose), rgb) for pad in self._profile.pads)

    def prepare(self, data: bytes) -> Prepared:
        rgb = decode(data)
        if not self._profile.pads:
            whole = Region(box=(0, 0, WHOLE, WHOLE), corners=((0, 0), (1, 0), (1, 1), (0, 1)))
            return Prepared(cv2.resize(rgb, (WHOLE, WHOLE), interpolation=cv2.INTER_AREA), (whole,))
        pose = self._aligner.find(rgb) if self._aligner else np.eye(3)
        if pose is None:
            problem = "No cartridge found. Put one in view and capture again."
            return Prepared(np.zeros((*self.shape, 3), np.uint8), (), problem)
        quads = [_centre(_place(pad.box, pose)) for pad in self._profile.pads]
        pixels = np.hstack([_cut(rgb, quad, TILE) for quad in quads])
        if self._profile.patches:
            seen, true = self._patches(rgb, pose), self._patches(self._reference, np.eye(3))
            pixels = (pixels * true.sum(0) / (seen.sum(0) + 1e-6)).round().clip(0, 255).astype(np.uint8)
        regions = (Region(box=(i * TILE, 0, TILE, TILE), corners=_fractions(q, rgb)) for i, q in enumerate(quads))
        return Prepared(pixels, tuple(regions))

    def _patches(self, rgb: Rgb, pose: Floats) -> Floats:
        return np.array([np.median(_cut(rgb, _centre(_place(b, pose)), 8), (0, 1)) for b in self._profile.patches])
