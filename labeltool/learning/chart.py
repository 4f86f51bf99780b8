"""The chart as geometry: each pad's swatches, joined in order, make a path through CIELAB."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from labeltool.learning.colours import to_lab
from labeltool.profiles import Pad

FAR = 1e3
"""A position beyond either end of any row."""
OVERHANG = 0.5
"""How many levels a path runs on past its first and last swatches."""
COLOUR_NOISE = 1.5
"""How much photos of one colour differ, in CIELAB units."""
BLUR = 0.3
"""The share of a colour's distance from the path that counts as further noise."""


class Placing(NamedTuple):
    """Where colours lie on their rows by the chart alone. Each is (pads, N)."""

    position: Tensor
    variance: Tensor
    """Of the position: large between swatches that look alike, and where two stretches of the path are as near."""
    distance: Tensor
    """From the path, in CIELAB units."""


class Chart(nn.Module):
    swatches: Tensor
    """(pads, levels, 3). Short rows repeat their last swatch."""
    steps: Tensor
    """(pads,): how many steps from swatch to swatch each row has."""
    normal: Tensor
    """(pads, ranges, 2): where each normal range starts and ends. Rows with fewer have empty ones."""

    def __init__(self, pads: Sequence[Pad]) -> None:
        super().__init__()
        longest = max(len(pad.levels) for pad in pads)
        rows = [[pad.levels[min(index, len(pad.levels) - 1)].rgb for index in range(longest)] for pad in pads]
        self.register_buffer("swatches", to_lab(torch.tensor(rows).double() / 255))
        self.register_buffer("steps", torch.tensor([len(pad.levels) - 1 for pad in pads]).double())
        ranges = [torch.tensor([span(pad, run[0], run[-1]) for run in normal_runs(pad)]).double() for pad in pads]
        self.register_buffer("normal", pad_sequence(ranges, batch_first=True, padding_value=FAR))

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
        noise = COLOUR_NOISE**2 + BLUR**2 * least
        weight = torch.softmax(-gap / (2 * noise), -1)
        position = (weight * (index + along)).sum(-1, keepdim=True)
        variance = (weight * ((index + along - position).square() + noise / length)).sum(-1)
        return Placing(position.squeeze(-1), variance, (least.squeeze(-1) + 1e-6).sqrt())


def normal_runs(pad: Pad) -> list[list[int]]:
    """The indices of the normal levels, with neighbours together."""
    runs = groupby(range(len(pad.levels)), lambda index: pad.levels[index].normal)
    return [list(run) for normal, run in runs if normal]


def span(pad: Pad, first: int, last: int) -> tuple[float, float]:
    """The positions that round to the levels from `first` to `last`."""
    return first - 0.5 if first > 0 else -FAR, last + 0.5 if last < len(pad.levels) - 1 else FAR
