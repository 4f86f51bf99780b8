"""Draw a model's explanation on the photo that it came from."""

import textwrap
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from labeltool.records import Attribution, Region, Rgb
from labeltool.vision.geometry import Size

# Both are more saturated than any dye, and stay apart without red, green or blue cones.
TOWARDS_ABNORMAL = (255, 0, 110)
TOWARDS_NORMAL = (0, 170, 255)

EMPTY_NOTE = "Empty map: nothing to highlight"

_ROUNDING_NOISE = 1e-9
_LEGEND_SHARE = 0.2
"""The most of a photo's area that the legend may cover."""

Map = NDArray[np.float32]


def project(values: Map, regions: Sequence[Region], size: Size) -> Map:
    """Carry a map over the prepared picture on to the photo: (height, width), and zero outside the regions."""
    values = _finite(values)
    canvas = np.zeros(size[::-1], np.float32)
    for region in regions:
        x, y, width, height = region.box
        _warp_into(canvas, values[y : y + height, x : x + width], np.array(region.corners) * size)
    return canvas


def enlarged(values: Map, shape: tuple[int, ...]) -> Map:
    """Bring a map over patches to the prepared picture's height and width, keeping its sum."""
    if values.shape == shape[:2]:
        return values
    return np.asarray(cv2.resize(values, (shape[1], shape[0])) * (values.size / (shape[0] * shape[1])), np.float32)


def is_empty(attribution: Attribution) -> bool:
    """Whether there is too little evidence to draw."""
    return not _alpha(_weights(attribution)).any()


def paint(attribution: Attribution, regions: Sequence[Region], size: Size) -> NDArray[np.uint8]:
    """A (height, width, 4) RGBA layer to lay over the photo. The largest value gets the alpha `strength`."""
    weights = project(_weights(attribution), regions, size)
    palette = np.array([(*TOWARDS_ABNORMAL, 0), (*TOWARDS_NORMAL, 0)], np.uint8)
    layer = palette.take(weights < 0, axis=0)
    layer[..., 3] = _alpha(weights)
    return layer


def compose(photo: Rgb, attribution: Attribution, regions: Sequence[Region], opacity: float = 0.7) -> Rgb:
    """The photo under its overlay, at its own size, with a legend if there is room for one."""
    picture = Image.fromarray(photo)
    layer = Image.fromarray(paint(attribution, regions, picture.size))
    alpha = layer.getchannel("A")
    picture.paste(layer, mask=alpha.point(lambda value: round(value * opacity)))
    legend = _legend(attribution, text_px=max(11, max(picture.size) // 70), empty=alpha.getbbox() is None)
    _place_legend(picture, legend, np.asarray(alpha))
    return np.array(picture)


def _finite(values: Map) -> Map:
    return np.nan_to_num(np.asarray(values, np.float32), nan=0, posinf=0, neginf=0)


def _weights(attribution: Attribution) -> Map:
    """The map scaled to plus or minus its strength."""
    values = _finite(attribution.values)
    peak = float(np.abs(values).max(initial=0))
    if peak > _ROUNDING_NOISE and attribution.strength > 0:
        return values / peak * min(attribution.strength, 1)
    return np.zeros_like(values)


def _alpha(weights: Map) -> NDArray[np.uint8]:
    return np.asarray(cv2.convertScaleAbs(weights, alpha=255), np.uint8)


def _warp_into(canvas: Map, tile: Map, corners: NDArray[np.float64]) -> None:
    """Warp a tile on to four corners, working only inside their bounding box."""
    left, top = np.clip(np.floor(corners.min(axis=0)), 0, canvas.shape[::-1]).astype(int)
    right, bottom = np.clip(np.ceil(corners.max(axis=0)), 0, canvas.shape[::-1]).astype(int)
    window = canvas[top:bottom, left:right]
    if not window.size:
        return
    height, width = tile.shape
    # Corners lie on pixel edges, whereas OpenCV counts from pixel centres.
    source = np.array([(0, 0), (width, 0), (width, height), (0, height)]) - 0.5
    target = corners - (left, top) - 0.5
    matrix = cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
    size = window.shape[::-1]
    inside = cv2.warpPerspective(np.ones(tile.shape, np.uint8), matrix, size, flags=cv2.INTER_NEAREST)
    np.copyto(window, cv2.warpPerspective(tile, matrix, size, borderMode=cv2.BORDER_REPLICATE), where=inside > 0)


def _legend(attribution: Attribution, *, text_px: int, empty: bool) -> Image.Image:
    keys = [(TOWARDS_ABNORMAL, "towards abnormal")]
    if (attribution.values < 0).any():
        keys.append((TOWARDS_NORMAL, "towards normal"))
    captions = [(None, text) for text in textwrap.wrap(attribution.caption, 40)]
    lines = [*captions, *([(None, EMPTY_NOTE)] if empty else keys)]
    font = ImageFont.load_default(text_px)
    margin, pitch = text_px // 2, text_px * 4 // 3
    width = max(font.getlength(text) + (pitch if colour else 0) for colour, text in lines)
    legend = Image.new("RGB", (round(width) + 2 * margin, pitch * len(lines) + 2 * margin), "#202020")
    draw = ImageDraw.Draw(legend)
    for index, (colour, text) in enumerate(lines):
        y = margin + index * pitch
        if colour:
            draw.rectangle((margin, y + text_px // 6, margin + text_px * 5 // 6, y + text_px), fill=colour)
        draw.text((margin + (pitch if colour else 0), y), text, font=font, fill="white")
    return legend


def _place_legend(picture: Image.Image, legend: Image.Image, alpha: NDArray[np.uint8]) -> None:
    """Use the corner where it hides the least of the map."""
    right, bottom = picture.width - legend.width, picture.height - legend.height
    if min(right, bottom) < 0 or legend.width * legend.height > _LEGEND_SHARE * alpha.size:
        return
    hidden = {(x, y): alpha[y : y + legend.height, x : x + legend.width].sum() for y in (bottom, 0) for x in (0, right)}
    picture.paste(legend, min(hidden, key=lambda corner: int(hidden[corner])))
