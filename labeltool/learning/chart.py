"""The chart as geometry: each pad's swatches, joined in order, make a path through CIELAB.

Positions count levels along a row, from 0 at its first swatch. Pads lie along the first axis of every tensor.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from labeltool.learning.colours import to_lab
from labeltool.learning.propagation import Chance, below
from labeltool.profiles import Pad

FAR = 1024.0
"""A position beyond either end of any row."""
OVERHANG = 0.5
"""How many levels a path runs on past its first and last swatches."""
COLOUR_NOISE = 1.5
"""How much photos of one colour differ, in CIELAB units."""
HAZE = 20.0
"""A colour this far from the path, in CIELAB units, could belong anywhere within as far along it."""


class Placing(NamedTuple):
    """Where colours lie on their rows. Each is (pads, N)."""

    position: Tensor
    variance: Tensor
    """Of the position, from colour noise: large between swatches that look alike, and where the path meets itself."""
    distance: Tensor
    """From the path, in CIELAB units."""


class Chart(nn.Module):
    swatches: Tensor
    """(pads, levels, 3). Short rows repeat their last swatch."""
    abnormal: Tensor
    """(pads, levels): 1 or 0."""
    steps: Tensor
    """(pads,): how many steps from swatch to swatch each row has."""

    def __init__(self, pads: Sequence[Pad]) -> None:
        super().__init__()
        longest = max(len(pad.levels) for pad in pads)
        rows = [pad.levels + pad.levels[-1:] * (longest - len(pad.levels)) for pad in pads]
        rgb = torch.tensor([[level.rgb for level in row] for row in rows])
        self.register_buffer("swatches", to_lab(rgb.double() / 255))
        self.register_buffer("abnormal", torch.tensor([[not level.normal for level in row] for row in rows]).double())
        self.register_buffer("steps", torch.tensor([len(pad.levels) - 1 for pad in pads]).double())

    def forward(self, colours: Tensor) -> Placing:
        """Place (pads, N, 3) colours. Steps are weighed by nearness, so that the position never jumps."""
        index = torch.arange(self.swatches.shape[1] - 1, dtype=colours.dtype)
        last = self.steps[:, None, None] - 1
        step = (self.swatches[:, 1:] - self.swatches[:, :-1]).unsqueeze(1)
        offset = colours.unsqueeze(2) - self.swatches[:, None, :-1]
        length = step.square().sum(-1).clamp(min=1.0)
        along = (offset * step).sum(-1) / length
        along = torch.minimum(torch.maximum(along, -OVERHANG * (index == 0)), 1 + OVERHANG * (index == last))
        gap = (offset - along.unsqueeze(-1) * step).square().sum(-1) + FAR**2 * (index > last)
        least = gap.amin(-1, keepdim=True)
        noise = COLOUR_NOISE**2 + (least / HAZE).square()
        weight = torch.softmax(-gap / (2 * noise), -1)
        position = (weight * (index + along)).sum(-1, keepdim=True)
        variance = (weight * ((index + along - position).square() / noise + 1 / length)).sum(-1) * COLOUR_NOISE**2
        return Placing(position.squeeze(-1), variance, (least.squeeze(-1) + 1e-6).sqrt())

    def margin(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """How many levels (pads, N) positions lie outside the normal range, and which way along the row is outwards.

        The margin is to the nearest boundary, negative inside the range, and -FAR on a row that is all normal.
        """
        outwards = (self.abnormal[:, 1:] - self.abnormal[:, :-1]).unsqueeze(1)
        past = position.unsqueeze(-1) - (torch.arange(outwards.shape[-1], dtype=position.dtype) + 0.5)
        margins = outwards * past - FAR * (1 - outwards.abs())
        nearest = margins.abs().argmin(-1, keepdim=True)
        return margins.gather(-1, nearest).squeeze(-1), outwards.expand_as(past).gather(-1, nearest).squeeze(-1)

    def in_range(self, mean: Tensor, variance: Tensor) -> Chance:
        """The chance that Gaussian positions, (..., pads, N), round to a normal level."""
        outwards = self.abnormal.diff()
        boundaries = outwards.abs().topk(int(outwards.abs().sum(1).max())).indices
        short_of = below(boundaries.unsqueeze(1) + 0.5, mean.unsqueeze(-1), variance.unsqueeze(-1))
        # Start from the state of the last level, and undo each boundary that the position falls short of.
        undone = (part @ outwards.gather(1, boundaries).unsqueeze(-1) for part in short_of)
        return Chance(*(part.squeeze(-1) for part in undone)).scaled(1, 1 - self.abnormal[:, -1:])
