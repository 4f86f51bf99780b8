"""Photos of metric screws and gauge pins whose size is exact. Nothing here comes from labeltool, nor from OpenCV."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, signal

WIDTH, HEIGHT, FIELD_MM = 2592, 1944, 40.0
MM_PER_PX = FIELD_MM / WIDTH
PITCHES = {3: 0.5, 4: 0.7, 5: 0.8, 6: 1.0, 8: 1.25, 10: 1.5}

Array = NDArray[np.floating]


@dataclass(frozen=True)
class Part:
    """In millimetres. With no pitch it is a plain pin."""

    diameter: float
    length: float
    pitch: float = 0
    roll: float = 0

    def covers(self, x: Array, y: Array) -> NDArray[np.bool_]:
        """x runs from the top of the head to the tip, and y across from the axis."""
        radius = np.full_like(x, self.diameter / 2)
        if self.pitch:
            radius = self._thread(x / self.pitch + self.roll + (y > 0) / 2)
            radius = np.minimum(radius, self.diameter / 2 - 0.7 * self.pitch + self.length - x)
            radius = np.where(x < 0.7 * self.diameter, 0.8 * self.diameter, radius)
        return (x > 0) & (x < self.length) & (np.abs(y) < radius)

    def _thread(self, turns: Array) -> Array:
        """The shadow of the ISO profile (60 degrees, a flat of an eighth of the pitch), wound as a helix."""
        phase, round_about = np.linspace(0, 1, 801)[:, None], np.linspace(-0.5, 0.5, 101)
        from_crest = np.abs((phase + round_about / (2 * np.pi) + 0.5) % 1 - 0.5)
        depth = np.clip((from_crest - 1 / 16) * np.sqrt(3), 0, 0.6134) * self.pitch
        return np.interp(turns % 1, phase[:, 0], ((self.diameter / 2 - depth) * np.cos(round_about)).max(axis=1))


def draw_screw(rng: np.random.Generator, nominal: int) -> Part:
    return Part(
        nominal * rng.uniform(0.96, 1.01), min(5 * nominal, 22) + rng.uniform(-1, 1), PITCHES[nominal], rng.random()
    )


def photograph(part: Part, rng: np.random.Generator, *, backlit: bool, blur_px: float, linear: bool = False) -> bytes:
    """A JPEG of the part at any angle, in uneven light, with dust, blur and noise."""
    angle, centre = rng.uniform(0, 2 * np.pi), np.array([WIDTH, HEIGHT]) / 2 + rng.uniform(-40, 40, 2)

    def on_part(columns: Array, rows: Array) -> tuple[Array, Array]:
        right, down = (columns - centre[0]) * MM_PER_PX, (rows - centre[1]) * MM_PER_PX
        cos, sin = np.cos(angle), np.sin(angle)
        return right * cos + down * sin + part.length / 2, down * cos - right * sin

    x, y = on_part(np.arange(WIDTH)[None, :] + 0.5, np.arange(HEIGHT)[:, None] + 0.5)
    near = (np.abs(y) < part.diameter) & (np.abs(x - part.length / 2) < part.length / 2 + 0.1)
    cover = np.zeros((HEIGHT, WIDTH), np.float32)
    cover[near] = part.covers(x[near], y[near])
    rows, columns = np.nonzero(ndimage.maximum_filter(cover, 3) != ndimage.minimum_filter(cover, 3))
    within = (np.indices((8, 8)).reshape(2, -1, 1) + 0.5) / 8
    cover[rows, columns] = part.covers(*on_part(columns + within[0], rows + within[1])).mean(axis=0)
    ground, metal = (1, 0.01) if backlit else _front_light(cover, y / part.diameter, rng)
    scene = (ground * _dust(rng) * (1 - cover) + metal * cover) * _lamp(rng)
    return _expose(signal.oaconvolve(scene.astype(np.float32), _spread(blur_px, rng), "same"), rng, linear)


def _front_light(cover: Array, across: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A belt with the part's soft shadow on it, and grainy steel with a glint along its top."""
    shadow = _enlarged(np.roll(ndimage.gaussian_filter(cover[::12, ::12], 5), rng.integers(-4, 5, 2), (0, 1)))
    grain = _enlarged(rng.uniform(0.7, 1.3, (HEIGHT // 6, WIDTH // 6)))
    return 1 - 0.5 * shadow, (0.1 + 0.4 * np.exp(-30 * across.astype(np.float32) ** 2)) * grain


def _enlarged(small: Array) -> Array:
    return np.asarray(Image.fromarray(small.astype(np.float32)).resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))


def _dust(rng: np.random.Generator) -> Array:
    clear = np.ones((HEIGHT, WIDTH), np.float32)
    for row, column, side in rng.integers((0, 0, 2), (HEIGHT, WIDTH, 9), (60, 3)):
        clear[row : row + side, column : column + side] = rng.uniform(0.3, 0.8)
    return clear


def _lamp(rng: np.random.Generator) -> Array:
    """Up to 30% from side to side, up to 30% lost in the corners, and blotches of 5%."""
    down, right = np.mgrid[-0.5:0.5:18j, -0.5:0.5:24j]
    slope = 1 + rng.uniform(-0.3, 0.3) * right + rng.uniform(-0.3, 0.3) * down
    light = slope * (1 - rng.uniform(0, 0.6) * (right**2 + down**2)) * rng.uniform(0.95, 1.05, down.shape)
    return _enlarged(light / light.max() * rng.uniform(0.55, 0.9))


def _spread(sigma_px: float, rng: np.random.Generator) -> Array:
    """A Gaussian or, as from defocus, a disc with the same standard deviation."""
    radius = np.hypot(*np.mgrid[-10:11, -10:11])
    kernel = (
        np.exp(-0.5 * (radius / sigma_px) ** 2) if rng.random() < 0.5 else np.clip(2 * sigma_px + 0.5 - radius, 0, 1)
    )
    return (kernel / kernel.sum()).astype(np.float32)


def _expose(light: Array, rng: np.random.Generator, linear: bool) -> bytes:
    """Shot and read noise of a sensor that holds 3,000 electrons, then the sRGB curve unless the camera is linear."""
    light = np.clip(
        light + np.sqrt(np.abs(light) * 3000 + 25) / 3000 * rng.standard_normal(light.shape, np.float32), 0, 1
    )
    coded = light if linear else np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    file = io.BytesIO()
    Image.fromarray(np.rint(255 * coded).astype(np.uint8)).save(file, "JPEG", quality=92)
    return file.getvalue()
