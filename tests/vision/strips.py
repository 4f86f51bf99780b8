"""Move or remove the strip in a real photo, as if it had been laid down carelessly."""

import cv2
import numpy as np


def _mask(photo, centres, width, half, tip):
    along = (centres[-1] - centres[0]) / np.linalg.norm(centres[-1] - centres[0]) * width
    across = along[::-1] * (half, -half)
    start, end = centres[0] - tip * along, centres[-1] + 4 * along
    corners = np.int32([start - across, start + across, end + across, end - across])
    return cv2.fillConvexPoly(np.zeros(photo.shape[:2], np.uint8), corners, 255)


def without_strip(photo, centres, width, slot=None):
    """The colour beside the strip fills its place, with a slot of the given colour down the middle."""
    x, y = np.int32(centres[len(centres) // 2] + (0.95 * width, 0))
    emptied = photo.copy()
    emptied[_mask(photo, centres, width, 0.72, 0.9) > 0] = photo[y, x]
    if slot:
        emptied[_mask(photo, centres, width, 0.52, 0.6) > 0] = slot
    return emptied


def with_strip_moved(photo, centres, width, right=0, down=0, degrees=0):
    """The photo and its pads' new centres. Shifts are in widths of the strip."""
    move = cv2.getRotationMatrix2D(tuple(centres.mean(axis=0)), degrees, 1)
    move[:, 2] += (right * width, down * width)
    mask, strip = (
        cv2.warpAffine(each, move, photo.shape[1::-1]) for each in (_mask(photo, centres, width, 0.5, 0.6), photo)
    )
    return np.where(mask[..., None] > 127, strip, without_strip(photo, centres, width)), centres @ move[:, :2].T + move[
        :, 2
    ]
