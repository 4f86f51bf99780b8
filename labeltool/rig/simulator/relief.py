"""A surface with colour and height, shaded as if by a lamp above and to the left: how moulded shapes get their look."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from labeltool.records import Rgb

Rect = tuple[float, float, float, float]
"""x, y, width and height in scene units, which are pixels at a scale of 1."""

Plane = NDArray[np.floating]
Window = tuple[slice, slice]


def grown(rect: Sequence[float], margin: float) -> Rect:
    x, y, width, height = rect
    return x - margin, y - margin, width + 2 * margin, height + 2 * margin


def window(rect: Sequence[float], scale: float) -> Window:
    """The rows and columns that a rectangle covers."""
    x, y, width, height = rect
    return slice(round(y * scale), round((y + height) * scale)), slice(round(x * scale), round((x + width) * scale))


def depth_inside(rect: Sequence[float], radius: float, scale: float) -> Plane:
    """How far each pixel of its window lies inside a rounded rectangle, in scene units. Negative is outside."""
    rows, columns = window(rect, scale)
    x, y, width, height = rect
    across = np.abs((np.arange(columns.start, columns.stop) + 0.5) / scale - x - width / 2) - width / 2 + radius
    down = np.abs((np.arange(rows.start, rows.stop)[:, None] + 0.5) / scale - y - height / 2) - height / 2 + radius
    across, down = across.astype(np.float32), down.astype(np.float32)
    return radius - np.hypot(np.maximum(across, 0), np.maximum(down, 0)) - np.minimum(np.maximum(across, down), 0)


def grain(shape: Sequence[int], cell: tuple[float, float], rng: np.random.Generator) -> Plane:
    """Smooth noise of about unit spread, in blotches of `cell` pixels across and down."""
    coarse = rng.standard_normal((int(shape[0] / cell[1]) + 2, int(shape[1] / cell[0]) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC), np.float32)


class Relief:
    def __init__(self, size: tuple[int, int], scale: float) -> None:
        self.scale = scale
        shape = (round(size[1] * scale), round(size[0] * scale))
        self._colour = np.zeros((*shape, 3), np.float32)
        self._height = np.zeros(shape, np.float32)
        self._rng = np.random.default_rng(0)

    def paint(self, rect: Rect, colour: ArrayLike, *, radius: float = 0) -> None:
        self._cover(window(rect, self.scale), self._coverage(rect, radius), colour)

    def mould(self, rect: Rect, rise: float, *, radius: float, bevel: float) -> None:
        """Raise a rounded rectangle or, with a negative `rise`, sink it."""
        slope = np.clip(depth_inside(rect, radius, self.scale) / bevel, 0, 1)
        self._height[window(rect, self.scale)] += rise * slope * slope * (3 - 2 * slope)

    def roughen(self, rect: Rect, strength: float, *, cell: tuple[float, float], radius: float = 0) -> None:
        coverage = self._coverage(rect, radius)
        noise = grain(coverage.shape, (cell[0] * self.scale, cell[1] * self.scale), self._rng)
        self._colour[window(rect, self.scale)] *= (1 + strength * coverage * noise)[..., None]

    def write(self, at: tuple[float, float], text: str, size: float, colour: ArrayLike, *, anchor: str = "mm") -> None:
        """Print a line of text, placed by one of Pillow's anchors."""
        font, (x, y) = _font(size * self.scale), (round(at[0] * self.scale), round(at[1] * self.scale))
        weight = size * self.scale / 50
        left, top, right, bottom = map(round, font.getbbox(text, anchor=anchor, stroke_width=weight + 1))
        ink = Image.new("L", (right - left, bottom - top))
        ImageDraw.Draw(ink).text((-left, -top), text, 255, font, anchor, stroke_width=weight)
        self._cover((slice(y + top, y + bottom), slice(x + left, x + right)), np.asarray(ink, np.float32) / 255, colour)

    def shaded(self) -> Rgb:
        """Slopes that face the lamp are lighter, hollows are darker, and what stands tall casts a soft shadow."""
        down, across = np.gradient(self._height * self.scale)
        facing = (1 + 0.25 * across + 0.4 * down) / np.sqrt(1 + 0.25 * (across**2 + down**2))
        hollow = np.maximum(self._blurred(3) - self._height, 0)
        offset = (round(6 * self.scale), round(4 * self.scale))
        shadow = np.maximum(np.roll(self._blurred(5), offset, axis=(0, 1)) - self._height, 0)
        light = (0.45 + 0.55 * facing) * np.exp(-0.07 * hollow - 0.045 * shadow)
        return np.rint(np.clip(self._colour * light[..., None], 0, 255)).astype(np.uint8)

    def _blurred(self, sigma: float) -> Plane:
        return np.asarray(cv2.GaussianBlur(self._height, (0, 0), sigma * self.scale), np.float32)

    def _coverage(self, rect: Rect, radius: float) -> Plane:
        return np.clip(depth_inside(rect, radius, self.scale) * self.scale + 0.5, 0, 1)

    def _cover(self, where: Window, coverage: Plane, colour: ArrayLike) -> None:
        self._colour[where] += coverage[..., None] * (np.asarray(colour, np.float32) - self._colour[where])


@cache
def _font(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
