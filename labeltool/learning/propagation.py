"""Expectation propagation for positions that are only known to lie inside or outside ranges.

Each label is replaced by the Gaussian factor that moves a position's mean and variance as the label itself does, given
all the other labels (Rasmussen and Williams, Gaussian Processes for Machine Learning, section 3.6). Several candidate
priors are fitted side by side, so positions are (candidates, pads, N) throughout.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from labeltool.records import Progress

SWEEPS = 16
DAMPING = 0.5
LEVEL_NOISE = 0.15
"""How far, in levels, people differ on where one level ends and the next begins."""


@dataclass(frozen=True)
class Labels:
    abnormal: Tensor
    """(N,) booleans."""
    normal: Tensor
    """(pads, 1, ranges, 2): the normal ranges."""
    levels: Tensor
    """(pads, N, 1, 2): the range of the level that was set, or the whole row."""
    wrong: float
    """The share expected to be wrong."""


@dataclass(frozen=True)
class Prior:
    """A position is `start + features @ weights` and noise, with standard normal weights."""

    start: Tensor
    features: Tensor
    """(candidates, pads, N, features)."""
    noise: Tensor
    """A variance."""
    log_odds: Tensor
    """(candidates, 1): the belief in each candidate before any label."""


class Posterior(NamedTuple):
    weights: Tensor
    """(candidates, pads, features)."""
    covariance: Tensor
    belief: Tensor
    """(candidates, pads), summing to 1 for each pad."""


class Chance(NamedTuple):
    """A probability, with its first and second derivatives by the mean of the position."""

    value: Tensor
    slope: Tensor
    bend: Tensor

    def scaled(self, gain: Tensor | float, floor: Tensor | float) -> "Chance":
        return Chance(floor + gain * self.value, gain * self.slope, gain * self.bend)


def within(mean: Tensor, variance: Tensor, ranges: Tensor) -> Chance:
    """The chance that a Gaussian falls in one of (..., ranges, 2)."""
    spread = variance.sqrt()
    z = ((ranges - mean[..., None, None]) / spread[..., None, None]).clamp(-9, 9).flatten(-2)
    signs = z.new_tensor([-1, 1]).repeat(ranges.shape[-2])
    density = torch.exp(-z.square() / 2) / math.sqrt(2 * math.pi)
    return Chance(torch.special.ndtr(z) @ signs, -(density @ signs) / spread, -((z * density) @ signs) / variance)


def verdict_chance(mean: Tensor, variance: Tensor, labels: Labels, belief: Tensor) -> Chance:
    """The chance of each verdict. Normal needs every pad in range, so a pad is blamed only if no other explains it."""
    inside = within(mean, variance, labels.normal)
    in_range = (belief.unsqueeze(-1) * inside.value).sum(0).clamp(min=1e-12).log()
    others = (in_range.sum(0) - in_range).exp() * (1 - 2 * labels.wrong)
    return inside.scaled(
        torch.where(labels.abnormal, -others, others), torch.where(labels.abnormal, 1 - labels.wrong, labels.wrong)
    )


def level_chance(mean: Tensor, variance: Tensor, labels: Labels) -> Chance:
    return within(mean, variance + LEVEL_NOISE**2, labels.levels).scaled(1 - labels.wrong, labels.wrong)


def infer(prior: Prior, labels: Labels, progress: Progress) -> Posterior:
    """Each example has two factors a pad, stacked along the first axis: its verdict's and its level's."""
    precision = prior.features.new_zeros(2, *prior.features.shape[:-1])
    pull = torch.zeros_like(precision)
    belief = prior.log_odds.softmax(0)
    for sweep in range(SWEEPS):
        progress(sweep / SWEEPS, "Learning a correction to the chart")
        weights, root = _solve(prior.features, precision.sum(0), pull.sum(0))
        mean = (prior.features @ weights.unsqueeze(-1)).squeeze(-1)
        variance = (prior.features @ root.mT).square().sum(-1) + 1e-12

        # What all the other factors say of each position.
        left_variance = variance / (1 - variance * precision).clamp(min=1e-6)
        left_mean = left_variance * (mean / variance - pull)
        position, doubt = prior.start + left_mean, prior.noise + left_variance
        verdicts = verdict_chance(position[0], doubt[0], labels, belief)
        chance = Chance(*map(torch.stack, zip(verdicts, level_chance(position[1], doubt[1], labels), strict=True)))

        # The marginal likelihood of each candidate: each factor's own normaliser, then that of the weights.
        scale = (left_mean.square() / left_variance - mean.square() / variance + (left_variance / variance).log()) / 2
        fit = (pull.sum(0) * mean).sum(-1) / 2 + root.diagonal(dim1=-2, dim2=-1).log().sum(-1)
        belief = (prior.log_odds + fit + (chance.value.log() + scale).sum((0, -1))).softmax(0)

        wanted_precision, wanted_pull = _match(chance, left_mean, left_variance)
        precision, pull = precision.lerp(wanted_precision, DAMPING), pull.lerp(wanted_pull, DAMPING)
    return Posterior(weights, root.mT @ root, belief)


def _solve(features: Tensor, precision: Tensor, pull: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of the weights, and a triangular root of their covariance."""
    identity = torch.eye(features.shape[-1], dtype=features.dtype)
    lower = torch.linalg.cholesky(identity + features.mT @ (precision.unsqueeze(-1) * features))
    root = torch.linalg.solve_triangular(lower, identity, upper=False)
    return (root.mT @ (root @ (features.mT @ pull.unsqueeze(-1)))).squeeze(-1), root


def _match(chance: Chance, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
    """The Gaussian factor with a label's effect. One that would widen the posterior only moves it, which is stable."""
    slope = chance.slope / chance.value
    bend = (slope.square() - chance.bend / chance.value).clamp(min=0)
    precision = bend / (1 - variance * bend).clamp(min=1e-3)
    return precision, slope + precision * (mean + variance * slope)
