"""A learned, smooth correction to what the chart says: for each pad, a mixture of Gaussian processes over colour."""

from collections.abc import Callable, Sequence
from itertools import product

import torch
from torch import Tensor, nn

from labeltool.learning.chart import Placing
from labeltool.learning.colours import spread_out, squared_distances
from labeltool.learning.propagation import Guess, Likelihood, Posterior, Prior, infer

ANCHORS = 48
"""Colours a pad at which the correction is held. A fixed number keeps training linear in the number of labels."""
WIDE = 3.0
"""Half of a correction reaches this many times further than the rest, as a shift of the whole row does."""
ASTRAY = 10.0
"""This far from the chart's path, in CIELAB units, the correction has twice the variance."""
JITTER = 1e-4


class Correction(nn.Module):
    """Its candidates are all combinations of a reach, a size and a noise. Unfitted, it only adds a little doubt."""

    reaches: Tensor
    size: Tensor
    noise: Tensor
    anchors: Tensor
    whiten: Tensor
    """For each reach, turns likeness to the anchors into features whose weights are independent before any label."""
    weights: Tensor
    covariance: Tensor
    belief: Tensor

    def __init__(
        self, pads: int, traits: int, reaches: Sequence[float], sizes: Sequence[float], noises: Sequence[float]
    ) -> None:
        """A colour has three traits, or six with its blank's."""
        super().__init__()
        size, noise, _ = torch.tensor(list(product(sizes, noises, reaches))).T.reshape(3, -1, 1, 1)
        cautious = ((size == size.min()) & (noise == noise.min())).squeeze(-1)
        self.register_buffer("reaches", torch.tensor(reaches).reshape(-1, 1, 1, 1))
        self.register_buffer("size", size.clone())
        self.register_buffer("noise", noise.clone())
        self.register_buffer("anchors", torch.zeros(pads, ANCHORS, traits))
        self.register_buffer("whiten", torch.zeros(len(reaches), pads, ANCHORS, ANCHORS))
        self.register_buffer("weights", torch.zeros(len(size), pads, ANCHORS))
        self.register_buffer("covariance", torch.zeros(len(size), pads, ANCHORS, ANCHORS))
        self.register_buffer("belief", (cautious / cautious.sum()).repeat(1, pads))
        self.double()
        self.covariance = self.covariance.float()  # Nearly all of a version's bytes.

    def forward(self, colours: Tensor, placing: Placing) -> Guess:
        """Each candidate's corrected position."""
        features, noise = self._features(colours, placing)
        shift = (features @ self.weights.unsqueeze(-1)).squeeze(-1)
        variance = noise + ((features @ self.covariance.double()) * features).sum(-1)
        return Guess(placing.position + shift, variance, self.belief.unsqueeze(-1))

    def fit(
        self,
        colours: Tensor,
        placing: Placing,
        likelihoods: Sequence[Likelihood],
        families: Tensor,
        on_sweep: Callable[[float], None],
    ) -> Posterior:
        """Learn from (pads, N, traits) colours."""
        self.anchors.copy_(torch.stack([row[spread_out(row, ANCHORS)] for row in colours]))
        identity = torch.eye(ANCHORS, dtype=colours.dtype)
        lower = torch.linalg.cholesky(self._likeness(self.anchors) + JITTER * identity)
        self.whiten.copy_(torch.linalg.solve_triangular(lower, identity, upper=False).mT)
        # The odds fall with size, so that the chart is trusted until labels show it wrong.
        log_odds = -self.size.log().squeeze(-1)
        prior = Prior(placing.position, *self._features(colours, placing), log_odds)
        posterior = infer(prior, likelihoods, families, on_sweep)
        self.weights.copy_(posterior.weights)
        self.covariance.copy_(posterior.covariance)
        self.belief.copy_(posterior.belief)
        return posterior

    def _likeness(self, colours: Tensor) -> Tensor:
        gaps = squared_distances(colours, self.anchors) / (2 * self.reaches.square())
        return (torch.exp(-gaps) + torch.exp(-gaps / WIDE**2)) / 2

    def _features(self, colours: Tensor, placing: Placing) -> tuple[Tensor, Tensor]:
        """Features, and the variance that they cannot account for."""
        features = (self._likeness(colours) @ self.whiten).repeat(len(self.size) // len(self.reaches), 1, 1, 1)
        size = self.size * (1 + (placing.distance / ASTRAY).square()).sqrt()
        missed = size.square() * (1 - features.square().sum(-1)).clamp(min=0)
        return size.unsqueeze(-1) * features, missed + self.noise.square() + placing.variance
