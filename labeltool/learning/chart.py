"""The chart as geometry: each pad's swatches, joined in order, make a path through CIELAB.

Positions count levels along a row, from 0 at its first swatch. Pads lie along the first axis of every tensor.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from labeltool.learning.colours import squared_distances, to_lab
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
FOLD = 20.0
"""A mean of places that is this much further from the colour than they are, in CIELAB units, lies across a fold."""
LEAP = 1.5
"""A jump is at least this many times as long as its row's median step."""
PASSING = 0.85
"""A step passes a swatch that is within this share of its length from both its ends."""


class Placing(NamedTuple):
    """Where colours lie on their rows. Each is (pads, N)."""

    position: Tensor
    variance: Tensor
    """Of the position, from colour noise: large between swatches that look alike, and where the path meets itself."""
    distance: Tensor
    """From the path, in CIELAB units."""
    trust: Tensor
    """Near 1, or near 0 where the row folds back and the position is a mean of two places that is like neither."""


class Chart(nn.Module):
    swatches: Tensor
    """(pads, levels, 3). Short rows repeat their last swatch."""
    abnormal: Tensor
    """(pads, levels): 1 or 0."""
    steps: Tensor
    """(pads,): how many steps from swatch to swatch each row has."""
    jumps: Tensor
    """(pads, steps): 1 where the row starts again, as at the speckled blood swatches. No colour lies on such a step."""

    def __init__(self, pads: Sequence[Pad], *, minds_folds: bool = True) -> None:
        """Versions from before 0.4 take every row for one smooth scale, and so do not mind folds."""
        super().__init__()
        self.minds_folds = minds_folds
        longest = max(len(pad.levels) for pad in pads)
        rows = [pad.levels + pad.levels[-1:] * (longest - len(pad.levels)) for pad in pads]
        rgb = torch.tensor([[level.rgb for level in row] for row in rows])
        self.register_buffer("swatches", to_lab(rgb.double() / 255))
        self.register_buffer("abnormal", torch.tensor([[not level.normal for level in row] for row in rows]).double())
        self.register_buffer("steps", torch.tensor([len(pad.levels) - 1 for pad in pads]).double())
        self.register_buffer("jumps", _jumps(self.swatches, self.steps), persistent=minds_folds)

    @property
    def printed(self) -> Tensor:
        """(pads, levels) booleans: false for the repeats that fill a short row."""
        return torch.arange(self.swatches.shape[1], dtype=self.steps.dtype) <= self.steps.unsqueeze(1)

    @property
    def midpoints(self) -> Tensor:
        """(pads, 1, steps): the positions at which one level gives way to the next."""
        return (torch.arange(self.jumps.shape[1], dtype=self.steps.dtype) + 0.5).expand_as(self.jumps).unsqueeze(1)

    def forward(self, colours: Tensor, swatches: Tensor | None = None) -> Placing:
        """Place (pads, N, 3) colours, among the printed swatches or among (pads, N, levels, 3) of their own.

        Steps are weighed by nearness, so that the position never jumps.
        """
        swatches = self.swatches.unsqueeze(1) if swatches is None else swatches
        index = torch.arange(swatches.shape[2] - 1, dtype=colours.dtype)
        last = self.steps[:, None, None] - 1
        step = swatches[:, :, 1:] - swatches[:, :, :-1]
        offset = colours.unsqueeze(2) - swatches[:, :, :-1]
        length = step.square().sum(-1).clamp(min=1.0)
        along = (offset * step).sum(-1) / length
        along = torch.minimum(torch.maximum(along, -OVERHANG * (index == 0)), 1 + OVERHANG * (index == last))
        if self.minds_folds:
            along = torch.where(self.jumps.unsqueeze(1) > 0, (along > 0.5).double(), along)
        gap = (offset - along.unsqueeze(-1) * step).square().sum(-1) + FAR**2 * (index > last)
        least = gap.amin(-1, keepdim=True)
        noise = COLOUR_NOISE**2 + (least / HAZE).square()
        weight = torch.softmax(-gap / (2 * noise), -1)
        position = (weight * (index + along)).sum(-1, keepdim=True)
        spread = (weight * (index + along - position).square()).sum(-1, keepdim=True)
        variance = (spread / noise + (weight / length).sum(-1, keepdim=True)) * COLOUR_NOISE**2
        missed = (colours - self.colour_at(position.squeeze(-1), swatches)).square().sum(-1, keepdim=True)
        distance = (least + 1e-6).sqrt()
        astray = self.minds_folds * (2 * spread).tanh() * ((missed + 1e-6).sqrt() - distance).clamp(min=0) / FOLD
        parts = position, variance, distance, 1 / (1 + astray**4)
        return Placing(*(part.squeeze(-1) for part in parts))

    def blend(self, position: Tensor) -> Tensor:
        """(pads, N, levels): each swatch's share in the path's colour at (pads, N) positions."""
        within = torch.minimum(position.clamp(min=0), self.steps.unsqueeze(1)).unsqueeze(-1)
        return (1 - (within - torch.arange(self.swatches.shape[1], dtype=position.dtype)).abs()).clamp(min=0)

    def colour_at(self, position: Tensor, swatches: Tensor) -> Tensor:
        """The (pads, N, 3) colours at these positions on a path through (pads, N or 1, levels, 3) swatches."""
        return (self.blend(position).unsqueeze(-1) * swatches).sum(-2)

    def margin(self, position: Tensor, limits: Tensor) -> tuple[Tensor, Tensor]:
        """How many levels (pads, N) positions lie outside the normal range, and which way along the row is outwards.

        `limits`, (pads, N or 1, steps), say where in each step a boundary would lie. The margin is to the nearest
        boundary, negative inside the range, and -FAR on a row that is all normal.
        """
        outwards = (self.abnormal[:, 1:] - self.abnormal[:, :-1]).unsqueeze(1)
        past = position.unsqueeze(-1) - limits
        margins = outwards * past - FAR * (1 - outwards.abs())
        nearest = margins.abs().argmin(-1, keepdim=True)
        return margins.gather(-1, nearest).squeeze(-1), outwards.expand_as(past).gather(-1, nearest).squeeze(-1)

    def in_range(self, limits: Tensor, mean: Tensor, variance: Tensor) -> Chance:
        """The chance that Gaussian positions, (..., pads, N), are on the normal side of (pads, 1, steps) limits."""
        outwards = self.abnormal.diff()
        boundaries = outwards.abs().topk(int(outwards.abs().sum(1).max())).indices
        short_of = below(limits.gather(2, boundaries.unsqueeze(1)), mean.unsqueeze(-1), variance.unsqueeze(-1))
        # Start from the state of the last level, and undo each boundary that the position falls short of.
        undone = (part @ outwards.gather(1, boundaries).unsqueeze(-1) for part in short_of)
        return Chance(*(part.squeeze(-1) for part in undone)).scaled(1, 1 - self.abnormal[:, -1:])


def _jumps(swatches: Tensor, steps: Tensor) -> Tensor:
    """A step is a jump if it is far longer than the row's others, and passes another swatch on its way."""
    apart = squared_distances(swatches, swatches).sqrt()
    lengths = apart.diagonal(1, 1, 2)
    passes = (torch.maximum(apart[:, :-1], apart[:, 1:]) < PASSING * lengths.unsqueeze(-1)).any(-1)
    usual = torch.stack([row[: int(count)].median() for row, count in zip(lengths, steps, strict=True)])
    return (passes & (lengths > LEAP * usual.unsqueeze(1))).double()
