"""Know a picture again by its pixels. Workspaces store these hashes, so every step here is part of their format."""

import hashlib

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from labeltool.records import Rgb

FEWEST_ACROSS = 128
_POSES = ((False, None), (False, 1), (False, 0), (True, 0), (False, -1), (True, 1), (True, None), (True, -1))
"""Whether to transpose, then OpenCV's flip code. Ties go to the first."""


def picture_hash(picture: Image.Image, *, every_pixel: bool) -> str:
    """In a pose that the pixels choose themselves, since stripping the metadata also turns a photo.

    Of a large picture a grid of pixels is enough: two photos that agree on all of it belong on one side of a split.
    """
    pixels = np.asarray(picture if every_pixel else _grid(picture))
    sample = pixels.take(_even_spread(pixels.shape[0]), axis=0).take(_even_spread(pixels.shape[1]), axis=1)
    return _digest(pixels, *min(_POSES, key=lambda pose: _digest(sample, *pose)))


def _grid(picture: Image.Image) -> Image.Image:
    """It is centred, so that it picks the same pixels from either end. Only an odd step can always be."""
    step = max(min(picture.size) // FEWEST_ACROSS - 1, 0) | 1
    width, height = (length // step - (length - length // step) % 2 for length in picture.size)
    left, top = (picture.width - step * width) // 2, (picture.height - step * height) // 2
    return picture.resize(
        (width, height), Image.Resampling.NEAREST, (left, top, picture.width - left, picture.height - top)
    )


def _even_spread(length: int) -> NDArray[np.intp]:
    """Some indices that pick the same pixels from either end."""
    forwards = np.arange(0, length, max(1, length // 32))
    return np.union1d(forwards, length - 1 - forwards)


def _digest(pixels: Rgb, transposed: bool, flip: int | None) -> str:
    turned = cv2.transpose(pixels) if transposed else pixels
    digest = hashlib.sha256(str(turned.shape[1::-1]).encode())
    digest.update((turned if flip is None else cv2.flip(turned, flip)).data)
    return digest.hexdigest()
