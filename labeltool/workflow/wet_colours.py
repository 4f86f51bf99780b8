"""The colours that the rig would take from a photo of a wet strip."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from labeltool.profiles import Profile
from labeltool.records import Prepared, Rgb
from labeltool.store.workspace import Setup
from labeltool.vision.colour import typical
from labeltool.vision.decode import decode, encode_jpeg
from labeltool.vision.geometry import size_of, window
from labeltool.vision.prepare import STRIP, TILE, Preparer

MOST_STANDARDS = 200
CLOSE_UP_PX = 360


@dataclass(frozen=True)
class WetColours:
    """As `#rrggbb`, in the reference photo's light. With a `problem` there are none."""

    problem: str | None
    pads: tuple[str, ...] = ()
    blank: str | None = None
    close_up: bytes = b""
    """A small JPEG of the pads and what lies around them. A long strip is laid level."""


def pad_colours(profile: Profile, seen: Prepared) -> tuple[str, ...]:
    return tuple(map(_typical, np.split(seen.pixels[:TILE], len(profile.pads), axis=1)))


def blank_colour(profile: Profile, seen: Prepared) -> str | None:
    return _typical(seen.pixels[-STRIP:]) if profile.blank else None


@lru_cache(maxsize=2 * MOST_STANDARDS)
def wet_colours(setup: Setup, path: Path) -> WetColours:
    """A page asks again after every click, so a path must always hold the same photo."""
    photo = path.read_bytes()
    seen = _preparer(setup).prepare(photo)
    if seen.problem:
        return WetColours(seen.problem)
    return WetColours(None, pad_colours(setup.profile, seen), blank_colour(setup.profile, seen), _close_up(photo, seen))


@lru_cache(maxsize=1)
def _preparer(setup: Setup) -> Preparer:
    return Preparer(setup.profile, setup.reference)


def _typical(tile: Rgb) -> str:
    return "#" + typical(tile[None]).round().astype(np.uint8).tobytes().hex()


def _close_up(photo: bytes, seen: Prepared) -> bytes:
    rgb = decode(photo, at_least=2 * CLOSE_UP_PX)
    corners = np.array([region.corners for region in seen.regions])
    margin = 3 * np.ptp(corners[0], axis=0)
    (left, top), (right, bottom) = np.clip([corners.min((0, 1)) - margin, corners.max((0, 1)) + margin], 0, 1)
    part = rgb[window((left, top, right, bottom), size_of(rgb))]
    stands_upright = len(part) > 2.5 * part.shape[1]
    return encode_jpeg(np.ascontiguousarray(np.rot90(part) if stands_upright else part), long_side=CLOSE_UP_PX)
