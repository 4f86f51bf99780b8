"""Let one model read lots whose charts differ."""

from dataclasses import replace

import numpy as np

from labeltool.profiles import Profile, rgb_of
from labeltool.records import LotChart, Prepared


def as_on_chart(prepared: Prepared, profile: Profile, chart: LotChart | None) -> Prepared:
    """Shift each pad's tile, so that a pad that matches a swatch of its lot matches that swatch of the profile."""
    if not chart or not prepared.regions:
        return prepared
    tiles = np.split(prepared.pixels.astype(float), len(profile.pads), axis=1)
    for pad, tile in zip(profile.pads, tiles, strict=True):
        square = tile[: tile.shape[1]]  # Any rows below it show patches or the blank, which no lot changes.
        own = np.array([rgb_of(colour) for colour in chart[pad.name]])
        nearness = 1 / (((np.median(square, axis=(0, 1)) - own) ** 2).sum(axis=1) + 1)
        square += np.average([level.rgb for level in pad.levels] - own, axis=0, weights=nearness)
    return replace(prepared, pixels=np.rint(np.hstack(tiles)).clip(0, 255).astype(np.uint8))
