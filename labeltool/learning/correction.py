"""A learned correction to chart positions: for each pad, a mixture of Gaussian processes over colour."""

from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor, nn

from labeltool.learning.chart import Placing
from labeltool.learning.colours import spread_out, squared_distances
from labeltool.learning.propagation import Labels, Prior, infer
from labeltool.records import Progress

ANCHORS = 48
"""Colours a pad at which the correction is held. A fixed number keeps training linear in the number of labels."""
CAUTION = 1.0
"""Before any label, a candidate's odds fall as its size to this power: the chart is trusted until shown wrong."""
JITTER = 1e-4
WIDE = 3.0
SHARE = 0.5
CHART_NOISE = 0.0
GROW = 20.0


class Correction(nn.Module):
    """Unfitted, it corrects nothing and adds its prior's doubt."""

    reach: Tensor
    size: Tensor
    noise: Tensor
    anchors: Tensor
    whiten: Tensor
    """Turns likeness to the anchors into features whose weights are independent before any label."""
    weights: Tensor
    covariance: Tensor
    belief: Tensor

    def __init__(self, pads: int, reaches: Sequence[float], sizes: Sequence[float], noises: Sequence[float]) -> None:
        super().__init__()
        candidates = torch.tensor(list(product(reaches, sizes, noises))).double()
        for name, column in zip(("reach", "size", "noise"), candidates.T, strict=True):
            self.register_buffer(name, column.reshape(-1, 1, 1).clone())
        each = (len(candidates), pads)
        self.register_buffer("anchors", candidates.new_zeros(pads, ANCHORS, 3))
        self.register_buffer("whiten", candidates.new_zeros(*each, ANCHORS, ANCHORS))
        self.register_buffer("weights", candidates.new_zeros(*each, ANCHORS))
        self.register_buffer("covariance", candidates.new_zeros(*each, ANCHORS, ANCHORS))
        smallest = (self.size == self.size.min()).double().squeeze(-1)
        self.register_buffer("belief", (smallest / smallest.sum()).repeat(1, pads))

    def forward(self, colours: Tensor, placing: Placing) -> tuple[Tensor, Tensor]:
        """The mean and variance of each candidate's corrected position, as (candidates, pads, N)."""
        features, noise = self._features(colours, placing)
        shift = (features @ self.weights.unsqueeze(-1)).squeeze(-1)
        return placing.position + shift, noise + ((features @ self.covariance) * features).sum(-1)

    def fit(self, colours: Tensor, placing: Placing, labels: Labels, progress: Progress) -> None:
        """Learn from (pads, N, 3) colours."""
        self.anchors.copy_(torch.stack([row[spread_out(row, ANCHORS)] for row in colours]))
        identity = torch.eye(ANCHORS, dtype=colours.dtype)
        lower = torch.linalg.cholesky(self._likeness(self.anchors) + JITTER * identity)
        self.whiten.copy_(torch.linalg.solve_triangular(lower, identity, upper=False).mT)
        prior = Prior(placing.position, *self._features(colours, placing), -CAUTION * self.size.log().squeeze(-1))
        for name, value in infer(prior, labels, progress)._asdict().items():
            self.get_buffer(name).copy_(value)

    def _likeness(self, colours: Tensor) -> Tensor:
        gaps = squared_distances(colours, self.anchors) / self.reach.square().unsqueeze(-1)
        return (1 - SHARE) * torch.exp(-gaps / 2) + SHARE * torch.exp(-gaps / (2 * WIDE**2))

    def _features(self, colours: Tensor, placing: Placing) -> tuple[Tensor, Tensor]:
        """Features, and the variance that they cannot account for."""
        features = self._likeness(colours) @ self.whiten
        size = self.size * (1 + (placing.distance / GROW).square()).sqrt()
        missed = size.square() * (1 - features.square().sum(-1)).clamp(min=0)
        return size.unsqueeze(-1) * features, missed + self.noise.square() + CHART_NOISE * placing.variance
