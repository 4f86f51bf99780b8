"""A countersunk steel screw on a belt, sound or with one small defect.

The screw is modelled lying level as a map of heights, which is lit and then laid on the belt at any angle. Lengths are
in the map's pixels: x runs from the head to the tip, and y across from the axis.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.records import Rgb, Verdict
from labeltool.rig.simulator.optics import Size, draw_view, expose

Defect = Literal["thread", "head", "neck", "tip"]
Box = tuple[float, float, float, float]
"""Left, top, width and height, as fractions of the photo."""
Map = NDArray[np.float32]
Grey = NDArray[np.uint8]
Pose = NDArray[np.float64]
"""The affine transform from the map to the photo."""

DEFECTS: tuple[Defect, ...] = ("thread", "head", "neck", "tip")
ABNORMAL_SHARE = 0.3
EMPTY_SHARE = 0.03

_LENGTH, _WIDTH = 660, 216
_X = np.arange(_LENGTH, dtype=np.float32)[None, :]
_Y = np.arange(_WIDTH, dtype=np.float32)[:, None] - _WIDTH // 2
_FACE_X, _HEAD_RADIUS, _TIP_X = 30, 100, 654
_CORE = ((30, 40, 100, 112, 130, 308, 318, 545, 600, 646, _TIP_X), (100, 99, 47, 41, 38, 38, 32, 29, 20, 6, 0))
"""Places along the axis, and the radius without the thread at each."""
_THREAD_DEPTH = ((305, 345, 540, 600, 640), (0, 20, 20, 13, 0))
_PITCH, _THREAD_HALF_WIDTH = 46, 8.5
_FRAME = 800
"""The short side of a photo that shows the map at its own scale."""
_SHADOW_SHRINK = 8


@dataclass(frozen=True)
class Screw:
    """The truth about one screw. A fault spoils its photo, and leaves its verdict as it is."""

    defect: Defect | None = None
    fault: Literal["empty"] | None = None
    scale: float | None = None
    """At 1, it is 100 pixels across the thread in a photo of 800. With None, each photo draws its own, within 2%."""

    @property
    def verdict(self) -> Verdict:
        return Verdict.ABNORMAL if self.defect else Verdict.NORMAL


def draw_screw(rng: np.random.Generator, *, abnormal: bool | None = None, faults: bool = True) -> Screw:
    """A screw as the belt brings them. With `faults`, now and then the belt is empty."""
    if abnormal is None:
        abnormal = rng.random() < ABNORMAL_SHARE
    defect = DEFECTS[rng.integers(len(DEFECTS))] if abnormal else None
    return Screw(defect, "empty" if faults and rng.random() < EMPTY_SHARE else None)


def photograph_screw(screw: Screw, rng: np.random.Generator, *, size: Size = (800, 800)) -> tuple[Rgb, Box | None]:
    """The photo, and the box round the defect if it shows one."""
    scene, box = _belt(size, rng), None
    if screw.fault != "empty":
        # A stream of its own, so that a seed gives the same photo but for the defect.
        harm = np.random.default_rng(rng.integers(2**63))
        pose, metal = _draw_pose(size, screw.scale, rng), _forge(rng)
        if screw.defect:
            box = _box(_DAMAGE[screw.defect](metal, harm), pose, size)
        scene = _lay(scene, _shade(metal, pose, rng), metal.cover, pose, rng)
    # The camera stays still, so the pose alone says where the defect is.
    view = replace(draw_view(rng), turn_deg=0, zoom=1, shift=(0, 0), tilt=(0, 0))
    return expose(np.asarray(cv2.cvtColor(scene, cv2.COLOR_GRAY2RGB), np.uint8), view, size, rng), box


@dataclass
class _Metal:
    core: Map
    """The radius without the thread, in one row."""
    thread: Map
    """How far the thread stands out from the core."""
    tone: Map
    """The finish's brightness, about 1."""
    bare: Map
    """From 0 to 1, where the finish is scraped off to bright steel."""
    dent: Map
    kept: Map
    """From 0 to 1. It is 0 where a piece has broken off."""

    @property
    def height(self) -> Map:
        return np.sqrt(np.maximum((self.core + self.thread) ** 2 - _Y**2, 0)) - self.dent

    @property
    def cover(self) -> Map:
        """From 0 to 1, how much of each pixel the screw hides."""
        body = np.clip(self.core + self.thread - np.abs(_Y), 0, 1) * (_X >= _FACE_X)
        return np.asarray(np.maximum(body, _face()) * self.kept, np.float32)


def _forge(rng: np.random.Generator) -> _Metal:
    """A sound screw, rolled to any side."""
    core = _along(_CORE)
    depth, roll = _along(_THREAD_DEPTH), rng.random()
    turns = _X / _PITCH + np.arcsin(np.clip(_Y / (core + depth + 1), -1, 1)) / (2 * np.pi) + roll
    from_crest = np.abs(turns - np.rint(turns)) * (_PITCH / _THREAD_HALF_WIDTH)
    thread = depth * np.clip(1.1 - from_crest, 0, 1)
    tone = 1 + 0.07 * _grain(rng, 2, 2) + 0.05 * _grain(rng, 3, 30) + 0.06 * _grain(rng, 24, 10)
    tone *= _along(((40, 95, 112, 135), (0.95, 0.9, 1.15, 1))) * (1 - 0.012 * thread)
    return _Metal(core, thread, tone, np.zeros_like(tone), np.zeros_like(tone), np.ones_like(tone))


def _along(profile: tuple[tuple[float, ...], tuple[float, ...]]) -> Map:
    return np.asarray(np.interp(_X, *profile), np.float32)


def _grain(rng: np.random.Generator, along: int, across: int) -> Map:
    """Noise of about unit strength, in specks of this size."""
    coarse = rng.standard_normal((_WIDTH // across + 1, _LENGTH // along + 1), np.float32)
    return np.asarray(cv2.resize(coarse, (_LENGTH, _WIDTH)), np.float32)


def _oval(x: float, y: float, along: float, across: float) -> Map:
    """The distance from a centre, which is 1 on the ellipse with these half axes."""
    return np.asarray(np.sqrt(((_X - x) / along) ** 2 + ((_Y - y) / across) ** 2), np.float32)


@cache
def _face() -> Map:
    """The top of the head. It shows as a narrow ellipse, because a screw rests on its rim and its tip."""
    return np.clip(24 * (1 - _oval(_FACE_X, 0, 24, _HEAD_RADIUS)), 0, 1)


def _blot(oval: Map, rng: np.random.Generator) -> Map:
    """From 0 to 1, the inside of an oval with a ragged edge."""
    return np.clip(8 * (1 - oval + 0.13 * _grain(rng, 6, 6)), 0, 1)


def _spoil_thread(metal: _Metal, rng: np.random.Generator) -> Map:
    """Crush two crests, either on top or at the side, where they go missing from the outline."""
    y = float(rng.choice((-1, 1))) * (rng.uniform(0, 12) if rng.random() < 0.5 else rng.uniform(28, 36))
    blot = _blot(_oval(rng.uniform(385, 530), y, rng.uniform(40, 50), rng.uniform(25, 30)), rng)
    hurt = blot * metal.cover
    metal.bare = blot * np.clip(0.45 + cv2.blur(metal.thread, (15, 3)) / 8, 0, 1)
    metal.thread *= 1 - 0.9 * blot
    metal.dent += blot * (2 + 0.7 * _grain(rng, 6, 3))
    return hurt


def _scratch(metal: _Metal, rng: np.random.Generator, x: float, y: float) -> Map:
    """A gouge, with finer scores beside it."""
    marks, turn = np.zeros((_WIDTH, _LENGTH), np.uint8), rng.uniform(0.5, np.pi - 0.5)
    reach = rng.uniform(18, 26) * np.array([np.cos(turn), np.sin(turn)])
    for thickness in (int(rng.integers(7, 12)), 3, 2):
        centre = np.array([x, y + _WIDTH // 2]) + rng.uniform(-1, 1, 2) * (12 - thickness)
        line = centre + np.outer((-1, 0, 1), reach) + rng.uniform(-2.5, 2.5, (3, 2))
        cv2.polylines(marks, [line.astype(np.int32)], False, 255, thickness, cv2.LINE_AA)
    soft = cv2.blur(marks, (5, 5)).astype(np.float32) / 255
    metal.bare = np.clip(3 * soft * (1 + 0.25 * _grain(rng, 4, 4)) - 1, 0, 1)
    metal.dent += 2 * soft
    metal.tone *= 1 - 0.1 * metal.bare - 0.6 * np.roll(soft, (2, 4), (0, 1)) * (1 - metal.bare)
    return np.asarray(soft * metal.cover, np.float32)


def _scratch_head(metal: _Metal, rng: np.random.Generator) -> Map:
    return _scratch(metal, rng, rng.uniform(70, 82), rng.uniform(-35, 35))


def _scratch_neck(metal: _Metal, rng: np.random.Generator) -> Map:
    return _scratch(metal, rng, rng.uniform(155, 275), rng.uniform(-12, 12))


def _break_tip(metal: _Metal, rng: np.random.Generator) -> Map:
    beyond = _X - rng.uniform(596, 612) + rng.uniform(-0.5, 0.5) * _Y + 2.5 * _grain(rng, 30, 5)
    hurt = metal.cover * (beyond > -12)
    metal.kept = np.clip(-beyond, 0, 1)
    metal.bare = np.clip((beyond + 12) / 4, 0, 0.8)
    metal.dent = metal.bare * (3 + _grain(rng, 3, 3))
    return np.asarray(hurt, np.float32)


_DAMAGE: dict[Defect, Callable[[_Metal, np.random.Generator], Map]] = {
    "thread": _spoil_thread,
    "head": _scratch_head,
    "neck": _scratch_neck,
    "tip": _break_tip,
}
"""Each harms the metal in place, and returns where, from 0 to 1."""


def _shade(metal: _Metal, pose: Pose, rng: np.random.Generator) -> Grey:
    """The lamp is nearly overhead and fixed to the rig, so the glints move as the screw turns."""
    height = cv2.GaussianBlur(metal.height, (5, 5), 1)
    slope_x, slope_y = (cv2.Sobel(height, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    lamp_x, lamp_y = map(float, np.array([0.1, 0.3]) @ pose[:, :2] / np.hypot(*pose[0, :2]))
    facing = (1 + lamp_x * slope_x + lamp_y * slope_y) / np.sqrt(1.1 * (1 + slope_x**2 + slope_y**2))
    facing = np.maximum(facing, 0.1)
    sheen = np.square(np.square(facing))
    glint = np.exp(30 * (facing - 1)) * metal.tone**2
    # The thread keeps light from the roots beside it, and its crest is worn bright.
    proud = metal.thread - cv2.blur(metal.thread, (15, 1))
    hidden, crest = np.clip(-proud, 0, 6) / 16, np.clip(proud - 5, 0, 3) * facing * metal.tone**2
    from_belt = 34 * (1 - facing) ** 2
    light = (34 + from_belt + 34 * facing + 38 * sheen + 46 * glint + 26 * crest) * metal.tone * (1 - hidden)
    light += _face() * (_face_light(rng) * metal.tone - light)
    light += metal.bare * ((110 + 85 * facing) * metal.tone - light)
    return np.asarray(cv2.convertScaleAbs(light, alpha=rng.uniform(0.88, 1.04)), np.uint8)


def _face_light(rng: np.random.Generator) -> Map:
    """The top of the head, with its worn rim and its cross recess, seen from the side."""
    light = np.full((_WIDTH, _LENGTH), 80, np.float32)
    centre, roll = np.array([_FACE_X - 2, _WIDTH // 2]), rng.uniform(0, np.pi / 2)
    cv2.ellipse(light, (_FACE_X, _WIDTH // 2), (22, _HEAD_RADIUS - 2), 0, 0, 360, 112, 3)
    turns = roll + np.linspace(0, 2 * np.pi, 32, endpoint=False)
    lobes = (0.75 + 0.25 * np.cos(4 * (turns - roll)))[:, None] * np.stack([np.cos(turns), np.sin(turns)], 1)
    for shift, half_axes, grey in ((0, (13, 52), 118), (1, (11, 47), 34), (-3, (3, 16), 75)):
        cv2.fillPoly(light, [(centre + np.array([shift, 0]) + lobes * half_axes).astype(np.int32)], grey)
    return np.asarray(cv2.blur(light, (3, 3)), np.float32)


def _draw_pose(size: Size, scale: float | None, rng: np.random.Generator) -> Pose:
    """Any angle, with the whole screw in view."""
    centre = (_LENGTH / 2, _WIDTH / 2)
    turn, drawn = rng.uniform(0, 360), rng.uniform(0.98, 1.02)
    pose = cv2.getRotationMatrix2D(centre, turn, (scale or drawn) * min(size) / _FRAME)
    pose[:, 2] = pose[:, 2] + np.divide(size, 2) - centre + rng.uniform(-0.04, 0.04, 2) * min(size)
    return np.asarray(pose, np.float64)


def _box(hurt: Map, pose: Pose, size: Size) -> Box:
    points = np.argwhere(hurt > 0.3)[:, ::-1] @ pose[:, :2].T + pose[:, 2]
    (left, top), (right, bottom) = (points.min(axis=0) - 1) / size, (points.max(axis=0) + 2) / size
    return float(left), float(top), float(right - left), float(bottom - top)


def _belt(size: Size, rng: np.random.Generator) -> Grey:
    """Light and faintly mottled, with specks of dust."""
    mottle = np.rint(rng.normal(214, 0.8, (24, 24))).astype(np.uint8)
    belt = cv2.resize(mottle, size)
    for _ in range(rng.integers(30, 70)):
        half_axes = (1 + rng.exponential(1.2, 2).clip(max=4)) * min(size) / _FRAME
        speck = (tuple(rng.random(2) * size), tuple(half_axes), rng.uniform(0, 180))
        cv2.ellipse(belt, speck, 208 - min(rng.exponential(16), 60), cv2.FILLED, cv2.LINE_AA)
    return np.asarray(belt, np.uint8)


def _lay(belt: Grey, screw: Grey, cover: Map, pose: Pose, rng: np.random.Generator) -> Grey:
    size = belt.shape[1], belt.shape[0]
    outline = np.asarray(cv2.convertScaleAbs(cover, alpha=255), np.uint8)
    shaded = cv2.multiply(belt, _shadow(outline, pose, size, rng), scale=1 / 255)
    # A warp samples without averaging, so a small photo would alias.
    soften = (max(round(1 / np.hypot(*pose[0, :2])), 1) | 1,) * 2
    layers = cv2.multiply(screw, outline, scale=1 / 255), outline
    steel, hidden = (cv2.warpAffine(cv2.blur(layer, soften), pose, size) for layer in layers)
    return np.asarray(cv2.add(cv2.multiply(shaded, 255 - hidden, scale=1 / 255), steel), np.uint8)


def _shadow(outline: Grey, pose: Pose, size: Size, rng: np.random.Generator) -> Grey:
    """The light that reaches the belt, where 255 is all of it. It is soft enough to work out at a small size."""
    side = min(size) / _SHADOW_SHRINK
    fall = pose / _SHADOW_SHRINK
    fall[:, 2] += np.array([0.008, 0.025]) * rng.uniform(0.7, 1.3, 2) * side
    small = cv2.warpAffine(outline, fall, (-(-size[0] // _SHADOW_SHRINK), -(-size[1] // _SHADOW_SHRINK)))
    near, far = (cv2.GaussianBlur(small, (0, 0), spread * side) for spread in (0.018, 0.06))
    return np.asarray(cv2.resize(cv2.addWeighted(near, -0.2, far, -0.3, 255), size), np.uint8)
