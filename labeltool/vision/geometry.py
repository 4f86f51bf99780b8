"""Boxes, homographies and cuts. Points are (x, y), and a picture spans 0 to its width: pixel centres lie at halves."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.profiles import Area, Box

Floats = NDArray[np.float64]
Picture = NDArray[np.uint8]
"""Grey or RGB."""

Size = tuple[int, int]
"""Width and height in pixels."""
Quads = Floats
"""(boxes, 4, 2): the corners of each box, clockwise from its own top left."""

_TO_CENTRES = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])


def quads_of(boxes: Iterable[Box]) -> Quads:
    corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in boxes]
    return np.array(corners, float).reshape(-1, 4, 2)


def size_of(picture: Picture) -> Size:
    return picture.shape[1], picture.shape[0]


def outline(size: Size) -> Quads:
    return quads_of([(0, 0, *size)])


def project(points: Floats, homography: Floats) -> Floats:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / mapped[..., 2:]


def unproject(points: Floats, homography: Floats) -> Floats:
    return project(points, np.asarray(np.linalg.inv(homography), float))


def scaled(quads: Quads, factor: float) -> Quads:
    """Each about its own centre."""
    centres = quads.mean(axis=-2, keepdims=True)
    return centres + factor * (quads - centres)


def sides(quads: Quads) -> Floats:
    return np.linalg.norm(quads - np.roll(quads, -1, axis=-2), axis=-1)


def inside(points: Floats, size: Size) -> NDArray[np.bool_]:
    return np.asarray(((points >= 0) & (points <= size)).all(axis=-1))


def resize(picture: Picture, size: Size) -> Picture:
    """Averages as it shrinks. OpenCV halves many times faster than it averages by any other factor."""
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        half = (picture.shape[1] // 2, picture.shape[0] // 2)
        picture = np.asarray(cv2.resize(picture, half, interpolation=cv2.INTER_LINEAR), np.uint8)
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def fitted(size: Size, long_side: int) -> Size:
    scale = long_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def homography_to(quad: Floats, size: Size) -> Floats:
    """Maps a picture of this size on to the quad."""
    return np.asarray(cv2.getPerspectiveTransform(outline(size)[0].astype(np.float32), quad.astype(np.float32)), float)


def cut(picture: Picture, quad: Floats, size: Size) -> Picture:
    """Straighten a quad to the given size, averaging where that shrinks it. Beyond the picture, its edge repeats."""
    steps = int(np.clip(np.round((sides(quad)[:2] / size).min()), 1, 4))
    fine = (size[0] * steps, size[1] * steps)
    warp = _TO_CENTRES @ homography_to(quad, fine) @ np.linalg.inv(_TO_CENTRES)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    straight = cv2.warpPerspective(picture, warp, fine, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(straight, size, interpolation=cv2.INTER_AREA), np.uint8)


def cut_all(picture: Picture, quads: Quads, side: int) -> Picture:
    return np.array([cut(picture, quad, (side, side)) for quad in quads])


def nearest(quads: Quads, points: Floats, count: int) -> NDArray[np.intp]:
    """(boxes, count): which points lie nearest to each box."""
    distances = np.linalg.norm(quads.mean(axis=1)[:, None] - points, axis=2)
    return np.argsort(distances, axis=1, kind="stable")[:, :count]


def mask_without(quads: Quads, size: Size) -> Picture:
    mask = np.full(size[::-1], 255, np.uint8)
    for quad in quads:
        cv2.fillConvexPoly(mask, quad.round().astype(np.int32), 0)
    return mask


def window(area: Area, size: Size) -> tuple[slice, slice]:
    """The rows and columns that an area touches, in a picture of this width and height."""
    left, top, right, bottom = np.multiply(area, size * 2)
    return slice(int(top), int(np.ceil(bottom))), slice(int(left), int(np.ceil(right)))


def rim(picture: NDArray) -> NDArray:
    """The pixels along its four edges."""
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
