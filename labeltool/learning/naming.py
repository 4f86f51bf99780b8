"""Choose the position that is reported, so that the level which it rounds to suits both the verdict and the colour."""

import torch
from torch import Tensor

from labeltool.learning.chart import FAR, Chart

SLACK = 15.0
"""A level's swatch may be this much further from the pad than the nearest swatch is, in CIELAB units."""
MOST_ADDED = 30.0
"""Levels that people set widen that by up to this."""
JUMPY_SLACK = 4.0
"""The slack on a row with a jump, whatever the labels. Between two levels that look alike there is no compromise."""
NUDGE = 0.2
"""A certain verdict moves a position half of this past the boundary, in levels."""
SURE = 0.2
"""A verdict is beyond doubt when its chance is this far from a half."""


def agreeing(chart: Chart, position: Tensor, chance: Tensor) -> Tensor:
    """Where the verdict is not that of the nearest level, move the (pads, N) position just into the next level."""
    margin, outwards = chart.margin(position, chart.midpoints)
    lean = NUDGE * (chance - 0.5)
    return torch.where(margin * lean < 0, position + outwards * (lean - margin), position)


def excess_distances(chart: Chart, colours: Tensor, moves: Tensor) -> Tensor:
    """(pads, N, levels): how much further each moved swatch is from the pad's colour than the nearest one is."""
    gaps = (colours.unsqueeze(2) - chart.swatches.unsqueeze(1) - moves).square().sum(-1)
    distance = (gaps + 1e-6).sqrt() + FAR * (1 - chart.printed.double()).unsqueeze(1)
    return distance - distance.amin(-1, keepdim=True)


def near(chart: Chart, position: Tensor, chance: Tensor, excess: Tensor, slack: Tensor) -> Tensor:
    """Replace a level whose swatch is far from the pad by the nearest one that agrees with the verdict.

    A verdict that is in doubt has its say only among the swatches that are near.
    """
    lean = (chance - 0.5).unsqueeze(-1)
    disagrees = (lean * (chart.abnormal.unsqueeze(1) - 0.5) < 0).double()
    best = (excess + disagrees * (slack + FAR / 2 * (lean.abs() > SURE).double())).argmin(-1).double()
    own = (chart.blend(position.round()) * excess).sum(-1)
    return torch.where((own > slack.squeeze(-1)) & (best != position.round()), best, position)


def slack_for(chart: Chart, added: Tensor | float = 0) -> Tensor:
    """(pads, 1, 1): how much further from a pad than the nearest swatch that of its level may be."""
    return torch.where(chart.jumps.any(1).reshape(-1, 1, 1), JUMPY_SLACK, SLACK + added).double()


def needed_slack(excess: Tensor, levels: Tensor) -> Tensor:
    """(pads, 1, 1): enough for nine in ten of the (pads, N) levels that were set. The rest are -1."""
    needed = excess.gather(-1, levels.clamp(min=0).unsqueeze(-1)).where(levels.unsqueeze(-1) >= 0, torch.nan)
    return needed.nanquantile(0.9, 1, keepdim=True, interpolation="lower").nan_to_num().clamp(max=MOST_ADDED)
