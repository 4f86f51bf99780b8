"""Learn how the chart's swatches look on real wet pads, and how the sample's own colour, on the blank, tints them.

Each swatch moves by an offset and by a linear function of the blank's colour. Both are Gaussian processes over the
printed colours, so that a few labels move a whole row. The fit alternates between placing each labelled pad where its
colour and its label agree best, and a robust regression of its colour on that place. Colours are CIELAB.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from labeltool.learning.chart import COLOUR_NOISE, FAR, Chart
from labeltool.learning.colours import nearest_distance, spread_out, squared_distances
from labeltool.learning.propagation import FOLDS
from labeltool.learning.spans import Spans

REACH = 50.0
"""Swatches this far apart move in noticeably different ways."""
OWN = 0.03
"""The variance of what a swatch does alone, against what its whole row does."""
JITTER = 1e-4
PLACES = 10
"""Tried in each step of a row."""
ROUNDS = 10
TAILS = 4.0
"""Degrees of freedom of a pad's scatter about its place. Few, so that a stray colour or a wrong label moves little."""
LEVEL_SPREAD = 0.3
"""Of the positions of pads that are given one level."""
NAMED = 1.5
"""A label names the places within this many spreads of it."""
MEDIAN_SQUARE = 2.4
"""The median of a squared distance in three dimensions, in variances."""
MOST_LEFT = 0.5
"""Moving a row must leave no more than this share of its pads' distance from it."""
SHOWN = 0.4
"""The share of a change in the blank's colour that is expected to show on a pad, before any label."""
APART = 0.3
"""To the corrections, a change in the blank's colour counts this much of the same change in the pad's."""
BLANKS = 32
"""Labelled blanks kept, to tell what is strange."""


class WetChart(nn.Module):
    """Unfitted, it moves no swatch. Blanks are (N, 3) throughout, and all zero if the profile has none."""

    usual: Tensor
    blanks: Tensor
    labelled: Tensor
    """1 once there are blanks to compare with."""
    weights: Tensor
    """(pads, levels, traits, 3)."""

    def __init__(self, chart: Chart, shift: float, tint: float) -> None:
        super().__init__()
        self.sizes = [shift, tint, tint, tint]
        self.register_buffer("usual", torch.zeros(3).double())
        self.register_buffer("blanks", torch.zeros(BLANKS, 3).double())
        self.register_buffer("labelled", torch.zeros(1).double())
        self.register_buffer("weights", torch.zeros(*chart.abnormal.shape, len(self.sizes), 3).double())

    def forward(self, blanks: Tensor) -> Tensor:
        """(pads, N, levels, 3): how far each swatch moves."""
        return (self._traits(blanks) @ self.weights).transpose(1, 2)

    def novelty(self, blanks: Tensor) -> Tensor:
        """(N,): how far each blank is from those that were labelled."""
        return self.labelled * nearest_distance(blanks, self.blanks)

    def context(self, colours: Tensor, blanks: Tensor) -> Tensor:
        """(pads, N, 6): what the corrections tell pads apart by. On a row that has not moved, the tint is guessed."""
        change = self.labelled * (blanks - self.usual)
        unmoved = (self.weights.abs().sum((1, 2, 3)) == 0).double().reshape(-1, 1, 1)
        return torch.cat([colours - SHOWN * unmoved * change, (APART * change).expand_as(colours)], -1)

    def fit(self, chart: Chart, colours: Tensor, blanks: Tensor, spans: Spans, folds: Tensor) -> Tensor:
        """Learn from those (pads, N, 3) colours that have a span. Returns each photo's moves, learned without its fold.

        A row stays as printed unless moving it explains much of how far its pads lie from it. Samples of several
        colours with no blank to tell them apart are better left to the corrections.
        """
        self.usual.copy_(blanks.mean(0))
        self.blanks.copy_(blanks[spread_out(blanks, BLANKS)])
        self.labelled.fill_(1)
        self.weights.zero_()
        rows = _Rows(chart, colours, spans)
        printed = rows.total_distance(self(blanks))
        weights = self._alternate(chart, rows, self._traits(blanks), folds)
        self.weights.copy_(weights[-1])
        helps = (rows.total_distance(self(blanks)) < MOST_LEFT * printed).reshape(-1, 1, 1, 1)
        self.weights.mul_(helps)
        return _moves(self._traits(blanks), weights[folds]) * helps

    def _alternate(self, chart: Chart, rows: "_Rows", traits: Tensor, folds: Tensor) -> Tensor:
        """Returns weights without each fold in turn, and then from all.

        Each pad is placed among swatches that it did not help to move, so that no guess confirms itself.
        """
        root = _prior_root(chart.swatches, self.sizes)
        expected = SHOWN * torch.eye(4).double()[:, 1:]

        def regress(features: Tensor, gaps: Tensor, trust: Tensor, folds: Tensor) -> Tensor:
            weights = root @ _regress(features @ root, gaps - traits @ expected, trust, folds)
            return weights.unflatten(2, self.weights.shape[1:3]) + expected

        turns = folds if len(folds.unique()) > 2 else torch.arange(len(folds)) % FOLDS  # Too few groups to take turns.
        moves, scatter = 0 * chart.swatches.unsqueeze(1), torch.full((len(root), 1), self.sizes[0] ** 2)
        for _ in range(ROUNDS):
            blend, gaps, missed = rows.place(moves, scatter)
            scatter = missed.nanmedian(1, keepdim=True).values.nan_to_num() / MEDIAN_SQUARE + COLOUR_NOISE**2
            trust = ((TAILS + 3) / (TAILS * scatter + missed)).nan_to_num()
            features = (blend.unsqueeze(-1) * traits.unsqueeze(-2)).flatten(2)
            moves = _moves(traits, regress(features, gaps, trust, turns)[turns])
        return regress(features, gaps, trust, folds)

    def _traits(self, blanks: Tensor) -> Tensor:
        return nn.functional.pad(blanks - self.usual, (1, 0), value=1.0)


class _Rows:
    """Places all along each row, and a little beyond its ends, and how well each suits each labelled pad."""

    def __init__(self, chart: Chart, colours: Tensor, spans: Spans) -> None:
        places = torch.arange(-PLACES // 2, chart.jumps.shape[1] * PLACES + PLACES // 2 + 1).double() / PLACES
        places = places.expand(len(colours), -1)
        self.colours, self.given = colours, spans.given
        self.blend, self.path = chart.blend(places), _path(chart, places)
        self.barred = FAR * _off_row(chart, places).unsqueeze(1)
        first, last = (end.unsqueeze(-1) for end in spans.ends(chart.steps))
        outside = (first - places.unsqueeze(1)).clamp(min=0) + (places.unsqueeze(1) - last).clamp(min=0)
        self.astray = outside / torch.where(spans.exact, 0.5 / PLACES, LEVEL_SPREAD).unsqueeze(-1)
        """(pads, N, places): how many spreads each place is from the label."""

    def place(self, moves: Tensor, scatter: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Put each pad where its colour and its label agree best, given the (pads, 1) variance of colours.

        Returns the swatches' shares there, the pad's colour less the printed one, and its squared distance from the
        wet one, which is NaN with no label.
        """
        missed = self._squared_distances(moves)
        by_colour = (TAILS + 3) * (missed / (TAILS * scatter.unsqueeze(-1))).log1p()
        best = (by_colour + self.astray.square() + self.barred).argmin(-1, keepdim=True)
        missed = missed.gather(-1, best).squeeze(-1).where(self.given, torch.nan)
        return self.blend.take_along_dim(best, 1), self.colours - self.path.take_along_dim(best, 1), missed

    def total_distance(self, moves: Tensor) -> Tensor:
        """(pads,): the sum of the labelled pads' distances from the stretches of the row that their labels name."""
        distances = self._squared_distances(moves).sqrt() + FAR * (self.astray > NAMED)
        return (distances.amin(-1) * self.given).sum(1)

    def _squared_distances(self, moves: Tensor) -> Tensor:
        return (self.path.unsqueeze(1) + self.blend.unsqueeze(1) @ moves - self.colours.unsqueeze(2)).square().sum(-1)


def _moves(traits: Tensor, weights: Tensor) -> Tensor:
    """(pads, N, levels, 3), where each photo has weights of its own."""
    return torch.einsum("nt,npltc->pnlc", traits, weights)


def _path(chart: Chart, places: Tensor) -> Tensor:
    """The printed colours there. Past the ends, the first and last steps run on."""
    within = torch.minimum(places.clamp(min=0), chart.steps.unsqueeze(1))
    end, mirrored = (chart.colour_at(at, chart.swatches.unsqueeze(1)) for at in (within, 2 * within - places))
    return 2 * end - mirrored


def _off_row(chart: Chart, places: Tensor) -> Tensor:
    """Places beyond a short row's end, or in a jump."""
    in_step = (places.unsqueeze(-1) - chart.midpoints).abs() < 0.5 - 0.5 / PLACES
    return (places > chart.steps.unsqueeze(1) + 0.5) | (in_step * chart.jumps.unsqueeze(1)).any(-1)


def _prior_root(swatches: Tensor, sizes: Sequence[float]) -> Tensor:
    """A root of the weights' covariance. Each swatch may be misprinted alone, but a tint follows from its colour."""
    near = torch.exp(-squared_distances(swatches, swatches) / (2 * REACH**2))
    variances, alone = torch.tensor([sizes]).double().square(), torch.tensor([[OWN, *[JITTER] * 3]])
    own = (variances * alone).repeat(1, swatches.shape[1]).diag_embed()
    return torch.linalg.cholesky(torch.kron(1 + near, variances.diag_embed()) + own)


def _regress(features: Tensor, gaps: Tensor, trust: Tensor, folds: Tensor) -> Tensor:
    """(FOLDS + 1, pads, features, 3) weights with a standard normal prior: without each fold, and then from all."""
    trusted, both = trust.unsqueeze(-1) * features, torch.cat([features, gaps], -1)
    sums = torch.stack([trusted[:, folds == fold].mT @ both[:, folds == fold] for fold in range(FOLDS + 1)])
    sums = sums.sum(0) - sums
    return torch.linalg.solve(sums[..., :-3] + torch.eye(features.shape[-1]), sums[..., -3:])
