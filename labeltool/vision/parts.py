"""Put a part in a standard pose and crop it to the backbone's size."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.profiles import Area, Profile
from labeltool.records import Prepared, Region, Rgb
from labeltool.vision import geometry
from labeltool.vision.checks import CUT_OFF, NO_PART, TWO_PARTS
from labeltool.vision.decode import decode
from labeltool.vision.geometry import Size, rim, size_of

PATCH_PX = 14
PATCH_BUDGET = 820
"""Patches a photo. The rig's time and the cache's size both follow it."""
SCREW_SIZE: Size = (48 * PATCH_PX, 17 * PATCH_PX)

_SCREW_PHOTO_PX = 1200
_SEARCH_PX = 256
_MARGIN = 1.1  # A missing tip shows in the background beyond the part.
_MIN_CONTRAST = 20
_MIN_AREA, _MAX_AREA = 0.005, 0.6
_BLANK = "The photo is blank. Check the light, and that nothing covers the camera."


def size_for(profile: Profile) -> Size:
    """Whole patches that spend the budget, at about the photos' shape."""
    if profile.align:
        return SCREW_SIZE
    rows = max(round((PATCH_BUDGET / (profile.aspect or 1)) ** 0.5), 1)
    return PATCH_BUDGET // rows * PATCH_PX, rows * PATCH_PX


def prepare(data: bytes, profile: Profile) -> Prepared:
    size, area = size_for(profile), profile.region or (0, 0, 1, 1)
    share = max(min(area[2] - area[0], area[3] - area[1]), 1e-6)
    photo = decode(data, at_least=round((_SCREW_PHOTO_PX if profile.align else max(size)) / share))
    rows, columns = geometry.window(area, size_of(photo))
    inside = photo[rows, columns]
    seen = (_aligned if profile.align else _stretched)(inside, size)

    def on_photo(region: Region) -> Region:
        corners = np.array(region.corners) * size_of(inside) + (columns.start, rows.start)
        return Region(box=region.box, corners=(corners / size_of(photo)).tolist())

    return replace(seen, regions=tuple(map(on_photo, seen.regions)))


def _stretched(photo: Rgb, size: Size) -> Prepared:
    region = Region(box=(0, 0, *size), corners=((0, 0), (1, 0), (1, 1), (0, 1)))
    return Prepared(_resize(photo, size), (region,), _BLANK if photo[::4, ::4].std(axis=(0, 1)).max() < 2 else None)


def marked_area(prepared: Prepared, boxes: Iterable[Area], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Which cells of a grid of this shape, laid over the prepared picture, the boxes on the photo touch."""
    to_photo = geometry.homography_to(np.array(prepared.regions[0].corners), (shape[1], shape[0]))
    marked = np.zeros(shape, np.uint8)
    for left, top, right, bottom in boxes:
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        cv2.fillConvexPoly(marked, np.floor(geometry.unproject(corners, to_photo)).astype(np.int32), 1)
    return marked.astype(bool)


def _aligned(photo: Rgb, size: Size) -> Prepared:
    """The one long part in the photo, lying level with its head on the left."""
    small = _resize(photo, geometry.fitted(size_of(photo), _SEARCH_PX))
    mask, problem = _find_part(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))
    if mask is None:
        return Prepared(np.zeros((size[1], size[0], 3), np.uint8), (), problem)
    points = (np.argwhere(mask)[:, ::-1] + 0.5) * np.divide(size_of(photo), size_of(small))
    corners = _frame(points, size) / size_of(photo)
    region = Region(box=(0, 0, *size), corners=corners.tolist())
    return Prepared(_crop(photo, corners, size), (region,), problem)


def _find_part(grey: NDArray) -> tuple[NDArray[np.bool_] | None, str | None]:
    """The largest blob of foreground, and what is wrong with it."""
    foreground = _foreground(cv2.GaussianBlur(grey, (3, 3), 0))
    if not foreground.any():
        return None, NO_PART
    joined = cv2.morphologyEx(foreground.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    _, blobs, stats, _ = cv2.connectedComponentsWithStats(joined)
    areas = stats[1:, cv2.CC_STAT_AREA]
    mask = blobs == 1 + areas.argmax()
    if not _MIN_AREA < mask.mean() < _MAX_AREA:
        return None, NO_PART
    if (areas > areas.max() / 2).sum() > 1:
        return mask, TWO_PARTS
    # A tip that only grazes the edge is still all there.
    return mask, CUT_OFF if rim(mask).sum() > mask.sum() ** 0.5 / 5 else None


def _foreground(grey: NDArray) -> NDArray[np.bool_]:
    """The pixels on the far side of Otsu's threshold from the photo's border; empty if there is little contrast."""
    otsu = cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)[0]
    if np.median(rim(grey)) <= otsu:
        grey, otsu = 255 - grey, 254 - otsu
    dark = grey <= otsu
    if dark.all() or not dark.any() or grey[~dark].mean() - grey[dark].mean() < _MIN_CONTRAST:
        return np.zeros_like(dark)
    # Otsu's threshold falls in the part's soft shadow, which would shift the crop with the light.
    return grey <= (otsu + grey[dark].mean()) / 2


def _frame(points: NDArray, size: Size) -> NDArray:
    """Corners, clockwise from the top left, of a box of `size`'s shape along the points' principal axis."""
    centre = points.mean(axis=0)
    offsets = points - centre
    along = np.linalg.eigh(offsets.T @ offsets)[1][:, 1]
    normal = np.array([-along[1], along[0]])
    if (offsets @ along) @ (offsets @ normal) ** 2 > 0:  # The head is the wider end.
        along, normal = -along, -normal
    x, y = offsets @ along, offsets @ normal
    scale = _MARGIN * max(np.ptp(x) / size[0], np.ptp(y) / size[1])
    box = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * size * scale / 2
    return centre + along * (x.min() + x.max()) / 2 + box @ np.array([along, normal])


def _crop(photo: Rgb, corners: NDArray, size: Size) -> Rgb:
    """Cut out the box whose corners are given as fractions of the photo."""
    scale = size[0] / np.linalg.norm((corners[1] - corners[0]) * size_of(photo))
    # A warp samples without averaging, so a large photo would alias.
    source = _shrink(photo, 1.5 * scale) if scale < 0.5 else photo
    target = np.array([(0, 0), (size[0], 0), size], np.float32)
    origin = (corners[:3] * size_of(source)).astype(np.float32)
    matrix = cv2.getAffineTransform(origin - 0.5, target - 0.5)
    return np.asarray(cv2.warpAffine(source, matrix, size, borderMode=cv2.BORDER_REPLICATE), np.uint8)


def _shrink(photo: Rgb, scale: float) -> Rgb:
    return _resize(photo, (max(round(photo.shape[1] * scale), 1), max(round(photo.shape[0] * scale), 1)))


def _resize(photo: Rgb, size: Size) -> Rgb:
    """Stored versions learned from these very pixels, which `geometry.resize` and `geometry.cut` would not give."""
    method = cv2.INTER_AREA if size[0] <= photo.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(photo, size, interpolation=method), np.uint8)
