"""Find the reference photo's scene in another photo.

Matched keypoints propose a homography. The photo is then straightened, and landmarks of the reference are tracked in
it. They refine the proposal, say whether to believe it, and move each box with the card if that is bent.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from labeltool.errors import LabeltoolError
from labeltool.records import Rgb
from labeltool.vision import geometry
from labeltool.vision.geometry import Floats, Picture, Quads, project, size_of

VIEW = 384
"""The long side of the straightened view in which landmarks are tracked."""

_WINDOW = 15
_FEWEST = 10
_ALIKE = 0.7
"""The correlation at which a landmark counts as found."""
_CONVINCING = 0.75
_ENOUGH = 0.3
"""Shares of the landmarks: with the first the search stops, and below the second it has failed."""
_BEND = 6.0
"""How far from the homography a landmark may lie, in pixels of the view."""
_NEIGHBOURS = 10


@dataclass(frozen=True)
class Pose:
    """Where the reference's scene lies in one photo."""

    homography: Floats
    """From the reference to the photo."""
    view: Picture
    """The photo in grey, straightened to match `Aligner.view`."""
    landmarks: Floats
    """In the reference."""
    bends: Floats
    """Where each landmark was found, less where the homography puts it, in the reference's pixels."""
    found: NDArray[np.bool_]

    def place(self, quads: Quads) -> Quads:
        """Take boxes from the reference to the photo, each following the landmarks around it."""
        nearest = geometry.nearest(quads, self.landmarks[self.found], _NEIGHBOURS)
        return project(quads + np.median(self.bends[self.found][nearest], axis=1)[:, None], self.homography)


class _Matcher:
    """Matches keypoints of one kind, at one picture size. Detectors are made anew, since threads cannot share one."""

    def __init__(self, detector: Callable[[], cv2.Feature2D], long_side: int, reference: Picture, pads: Quads) -> None:
        self._detector, self._long_side = detector, long_side
        self._reference, self._pads = reference, pads

    @cached_property
    def _keypoints(self) -> tuple[Floats, cv2.typing.MatLike]:
        """Of the reference. Found only when needed: the largest SIFT takes over 100 MB, which the process keeps."""
        return self._detect(self._reference, self._pads)

    def match(self, grey: Picture) -> tuple[Floats, Floats]:
        """Pairs of points, in the reference and in the photo."""
        (ours, our_descriptors), (theirs, descriptors) = self._keypoints, self._detect(grey, geometry.quads_of([]))
        pairs = []
        if min(len(ours), len(theirs)) >= _FEWEST:
            candidates = cv2.BFMatcher(self._detector().defaultNorm()).knnMatch(our_descriptors, descriptors, k=2)
            pairs = [(one.queryIdx, one.trainIdx) for one, two in candidates if one.distance < 0.8 * two.distance]
        in_ours, in_theirs = np.array(pairs, int).reshape(-1, 2).T
        return ours[in_ours], theirs[in_theirs]

    def _detect(self, grey: Picture, avoid: Quads) -> tuple[Floats, cv2.typing.MatLike]:
        size = geometry.fitted(size_of(grey), self._long_side)
        scale = np.divide(size, size_of(grey))
        small = _stretched(geometry.resize(grey, size))
        mask = geometry.mask_without(avoid * scale, size) if len(avoid) else None
        keypoints, descriptors = self._detector().detectAndCompute(small, mask)
        return (np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2) + 0.5) / scale, descriptors


_ATTEMPTS = (
    (partial(cv2.ORB.create, nfeatures=500, nlevels=4, edgeThreshold=19, patchSize=21), 400),
    (partial(cv2.SIFT.create, nfeatures=1000), 480),
    (partial(cv2.SIFT.create, nfeatures=2000, contrastThreshold=0.02), 960),
)
"""From quick to thorough. A rig's photos seldom need more than the first."""


class Aligner:
    def __init__(self, reference: Rgb, pads: Quads, patches: Quads) -> None:
        grey = _grey(reference)
        self._zone = _zone_around(np.concatenate([pads, patches]) if len(pads) else pads, size_of(grey))
        width, height = geometry.sides(self._zone)[:2]
        size = geometry.fitted((width, height), VIEW)
        self._from_view = geometry.homography_to(self._zone, size)
        self.scale = VIEW / max(width, height)
        """Pixels of the view to one of the reference."""
        self.view = geometry.cut(grey, self._zone, size)
        """The reference in grey, around its boxes."""
        self._relief = _relief(self.view)
        self._landmarks = _landmarks(self.view, self.in_view(pads))
        self._matchers = [_Matcher(detector, long_side, grey, pads) for detector, long_side in _ATTEMPTS]
        if len(self._landmarks) < _FEWEST or self.find(reference) is None:
            raise LabeltoolError(
                "The reference photo is too plain to align other photos to. "
                "Use a sharp one that shows print or corners around the pads, or remove it from the profile."
            )

    def in_view(self, quads: Quads) -> Quads:
        return geometry.unproject(quads, self._from_view)

    def find(self, rgb: Rgb) -> Pose | None:
        grey = _grey(rgb)
        pose = self._search(grey)
        if pose and pose.found.mean() < _CONVINCING:
            # A grid of pads matches its own mirror image well enough to be read in the wrong order.
            mirrored = self._search(np.ascontiguousarray(grey[:, ::-1]))
            if mirrored and mirrored.found.mean() > pose.found.mean():
                return None
        return pose

    def _search(self, grey: Picture) -> Pose | None:
        best, best_share = None, _ENOUGH
        for proposal in self._proposals(grey):
            pose = self._track(grey, proposal)
            if pose and pose.found.mean() >= best_share:
                best, best_share = pose, float(pose.found.mean())
            if best_share >= _CONVINCING:
                break
        return best

    def _proposals(self, grey: Picture) -> Iterator[Floats]:
        """Keypoints near the boxes come first, because a rig's background stays still while the cartridge moves."""
        tolerance = max(grey.shape) / 150
        for matcher in self._matchers:
            ours, theirs = matcher.match(grey)
            near = geometry.inside(ours - self._zone[0], self._zone[2] - self._zone[0])
            for chosen in (near,) if near.all() else (near, np.ones_like(near)):
                homography = _fit(ours[chosen], theirs[chosen], tolerance)
                if homography is not None and _plausible(self._zone, homography):
                    yield homography

    def _track(self, grey: Picture, proposal: Floats) -> Pose | None:
        size = size_of(self.view)
        view = geometry.cut(grey, project(self._zone, proposal), size)
        tracked, found = _follow(self._relief, _relief(view), self._landmarks)
        found &= geometry.inside(project(tracked, proposal @ self._from_view), size_of(grey))
        landmarks, tracked = project(self._landmarks, self._from_view), project(tracked, self._from_view)
        refinement = _fit(landmarks[found], tracked[found], 2 / self.scale)
        if refinement is None or not _plausible(self._zone, proposal @ refinement):
            return None
        bends = geometry.unproject(tracked, refinement) - landmarks
        found &= np.linalg.norm(bends, axis=1) * self.scale < _BEND
        homography = proposal @ refinement
        return Pose(homography, geometry.cut(grey, project(self._zone, homography), size), landmarks, bends, found)


def _grey(rgb: Rgb) -> Picture:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)


def _stretched(grey: Picture) -> Picture:
    """Full contrast, so that a dark or washed-out photo is found too, and can be told what is wrong with it."""
    darkest, brightest = np.percentile(grey[::4, ::4], (0.5, 99.5))
    gain = 255 / max(brightest - darkest, 16)
    return np.asarray(cv2.addWeighted(grey, gain, grey, 0, -darkest * gain), np.uint8)


def _relief(grey: Picture) -> Picture:
    """Local detail at an even contrast, whatever the light."""
    values = _stretched(grey).astype(np.float32)
    detail = cv2.GaussianBlur(values, (5, 5), 1) - cv2.blur(values, (_WINDOW, _WINDOW))
    contrast = np.sqrt(cv2.blur(detail * detail, (_WINDOW, _WINDOW)) + 16)
    return (128 + 40 * detail / contrast).clip(0, 255).astype(np.uint8)


def _zone_around(quads: Quads, size: tuple[int, int]) -> Floats:
    """The boxes and their surroundings; with no boxes, the whole picture."""
    if not len(quads):
        return geometry.outline(size)[0]
    low, high = quads.min(axis=(0, 1)), quads.max(axis=(0, 1))
    margin = np.maximum(0.1 * max(size), (0.4 * max(size) - (high - low)) / 2)
    (left, top), (right, bottom) = np.maximum(low - margin, 0), np.minimum(high + margin, size)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _landmarks(view: Picture, pads: Quads) -> Floats:
    """Corners that are clear of the pads, whose colour changes."""
    mask = cv2.erode(geometry.mask_without(pads, size_of(view)), np.ones((7, 7), np.uint8))
    mask[: _WINDOW // 2] = mask[-_WINDOW // 2 :] = mask[:, : _WINDOW // 2] = mask[:, -_WINDOW // 2 :] = 0
    smooth = cv2.GaussianBlur(view, (0, 0), 1)
    mask[cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < 8] = 0  # Fainter is noise.
    corners = cv2.goodFeaturesToTrack(smooth, 200, 0.02, 10, mask=mask, blockSize=5)
    return np.empty((0, 2)) if corners is None else corners.reshape(-1, 2).astype(float) + 0.5


def _windows(grey: Picture, points: Floats) -> NDArray[np.float32]:
    """The pixels around each point, as a row."""
    windows = sliding_window_view(np.pad(grey, _WINDOW // 2, mode="edge"), (_WINDOW, _WINDOW))
    x, y = points.clip(0, np.subtract(size_of(grey), 1)).astype(int).T
    return windows[y, x].reshape(len(points), -1).astype(np.float32)


def _follow(reference: Picture, view: Picture, landmarks: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Where each landmark lies in the view (Lucas-Kanade), and whether it looks the same there."""
    start = (landmarks - 0.5).astype(np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)
    end, _, _ = cv2.calcOpticalFlowPyrLK(
        reference, view, start, start.copy(), winSize=(_WINDOW, _WINDOW), maxLevel=1, criteria=stop
    )
    tracked = end.astype(float) + 0.5
    ours, theirs = (
        w - w.mean(axis=1, keepdims=True) for w in (_windows(reference, landmarks), _windows(view, tracked))
    )
    return tracked, (ours * theirs).sum(axis=1) > _ALIKE * np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)


def _fit(ours: Floats, theirs: Floats, tolerance: float) -> Floats | None:
    if len(ours) < _FEWEST:
        return None
    homography, agreeing = cv2.findHomography(ours, theirs, cv2.USAC_DEFAULT, tolerance)
    return None if homography is None or agreeing.sum() < _FEWEST else np.asarray(homography, float)


def _plausible(zone: Floats, homography: Floats) -> bool:
    """Could a camera see the zone like this? Not mirrored, folded, tiny or at a very steep angle."""
    depths = zone @ homography[2, :2] + homography[2, 2]
    if (depths * depths[0] <= 0).any():
        return False
    seen = project(zone, homography)
    scales = geometry.sides(seen) / geometry.sides(zone)
    area = cv2.contourArea(seen.astype(np.float32), oriented=True)
    squareness = area / max(geometry.sides(seen)[::2].mean() * geometry.sides(seen)[1::2].mean(), 1)
    return bool(area > 32**2 and squareness > 0.7 and scales.max() < 2 * scales.min())
