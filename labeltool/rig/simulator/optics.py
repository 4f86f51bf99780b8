"""What the rig's camera and lamp do to a flat scene: pose, light, focus, glare and sensor noise."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.records import Rgb

Size = tuple[int, int]
"""Width and height in pixels."""

GAMMA = 2.2
NOISE_SPARE_ROWS = 256


@dataclass(frozen=True)
class View:
    """The conditions of one photo; the defaults leave the scene as it is. Lengths are fractions of its width."""

    turn_deg: float = 0.0
    zoom: float = 1.0
    shift: tuple[float, float] = (0.0, 0.0)
    tilt: tuple[float, float] = (0.0, 0.0)
    """Perspective: the change of scale from one side of the scene to the other, across and down."""
    exposure: float = 1.0
    cast: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """Gains of red, green and blue, in linear light like the exposure."""
    gradient: tuple[float, float] = (0.0, 0.0)
    """The change of light from one side of the photo to the other, across and down."""
    vignette: float = 0.0
    """The share of light lost in the corners."""
    defocus: float = 0.0
    glare: tuple[float, float, float] | None = None
    """The centre and radius of a reflection of the lamp, on the scene."""


def draw_view(rng: np.random.Generator) -> View:
    """Conditions as they vary on a working rig."""
    warmth, greenness = rng.uniform(-0.07, 0.07), rng.uniform(-0.02, 0.02)
    return View(
        turn_deg=rng.uniform(-3, 3),
        zoom=rng.uniform(0.97, 1.03),
        shift=(rng.uniform(-0.02, 0.02), rng.uniform(-0.015, 0.015)),
        tilt=(rng.uniform(-0.04, 0.04), rng.uniform(-0.04, 0.04)),
        exposure=rng.uniform(0.78, 1.0),
        cast=(1 + warmth, 1 + greenness, 1 - warmth),
        gradient=(rng.uniform(-0.12, 0.12), rng.uniform(-0.12, 0.12)),
        vignette=rng.uniform(0.1, 0.25),
        defocus=rng.uniform(0.0004, 0.0006),
    )


def expose(scene: Rgb, view: View, size: Size, rng: np.random.Generator) -> Rgb:
    """Photograph a scene, centred in a frame of this size and at its own scale."""
    width = scene.shape[1]
    pose = _homography(view, (width, scene.shape[0]), size)
    photo = cv2.warpPerspective(scene, pose, size, borderMode=cv2.BORDER_REPLICATE)
    if view.defocus:
        photo = cv2.GaussianBlur(photo, (0, 0), view.defocus * width)
    photo = cv2.LUT(photo, _tone_curves(view))
    photo = cv2.multiply(photo, _light_field(view, size), scale=1 / 200)
    if view.glare:
        x, y, radius = np.array(view.glare) * width
        centre = cv2.perspectiveTransform(np.array([[[x, y]]]), pose)[0, 0]
        photo = cv2.add(photo, _reflection(size, centre, radius, rng))
    return add_noise(np.asarray(photo, np.uint8), rng)


def add_noise(photo: Rgb, rng: np.random.Generator) -> Rgb:
    """Sensor noise, cut at a random place from a stock, because drawing it afresh would cost more than all the rest."""
    stock = _noise_stock(photo.shape[1], photo.shape[0]).ravel()
    start = 3 * rng.integers((stock.size - photo.size) // 3)
    noise = stock[start : start + photo.size].reshape(photo.shape)
    return np.asarray(cv2.addWeighted(photo, 1, noise, 1, -128), np.uint8)


@lru_cache(maxsize=4)
def _noise_stock(width: int, height: int) -> Rgb:
    """Centred on 128, and mostly in brightness, as a camera leaves it."""
    rng = np.random.default_rng(0)
    shape = (height + NOISE_SPARE_ROWS, width)
    noise = 1.5 * rng.standard_normal((*shape, 1), np.float32) + 0.8 * rng.standard_normal((*shape, 3), np.float32)
    return np.rint(128 + noise).astype(np.uint8)


def _homography(view: View, scene: Size, frame: Size) -> NDArray[np.float64]:
    to_centre = np.array([[1, 0, -scene[0] / 2], [0, 1, -scene[1] / 2], [0, 0, 1]])
    move = np.vstack([cv2.getRotationMatrix2D((0, 0), view.turn_deg, view.zoom), [*np.divide(view.tilt, scene), 1]])
    move[:2, 2] = np.multiply(view.shift, scene[0])
    to_frame = np.array([[1, 0, frame[0] / 2], [0, 1, frame[1] / 2], [0, 0, 1]])
    return to_frame @ move @ to_centre


def _tone_curves(view: View) -> NDArray[np.uint8]:
    """A table that applies the exposure and the cast in linear light (the sRGB curve of IEC 61966-2-1)."""
    coded = np.arange(256).reshape(256, 1, 1) / 255
    light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    light = np.minimum(light * view.exposure * np.array(view.cast), 1)
    coded = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(coded * 255).astype(np.uint8)


def _light_field(view: View, size: Size) -> Rgb:
    """The unevenness of the light, as gains on sRGB values where 200 stands for 1."""
    x, y = np.meshgrid(np.linspace(-0.5, 0.5, 32), np.linspace(-0.5, 0.5, 24))
    light = (1 + view.gradient[0] * x + view.gradient[1] * y) * (1 - 2 * view.vignette * (x**2 + y**2))
    gains = cv2.resize(np.rint(200 * light ** (1 / GAMMA)).astype(np.uint8), size)
    return np.asarray(cv2.cvtColor(gains, cv2.COLOR_GRAY2RGB), np.uint8)


def _reflection(size: Size, centre: NDArray[np.float64], radius: float, rng: np.random.Generator) -> Rgb:
    """A slanted spot that burns out to white, in a soft halo."""
    spot = np.zeros((size[1], size[0]), np.uint8)
    cv2.ellipse(spot, (tuple(centre), (2.6 * radius, 1.7 * radius), rng.uniform(0, 180)), 255, cv2.FILLED)
    core, halo = (cv2.stackBlur(spot, (int(radius * spread) | 1,) * 2) for spread in (0.9, 4))
    return np.asarray(cv2.cvtColor(cv2.addWeighted(core, 0.9, halo, 0.6, 0), cv2.COLOR_GRAY2RGB), np.uint8)
