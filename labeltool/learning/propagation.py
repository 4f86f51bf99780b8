"""Expectation propagation: Bayesian linear regression from labels that only say in which range a value lies.

Each label is replaced by the Gaussian factor that moves a value's mean and variance as the label itself does, given all
the other labels (Rasmussen and Williams, Gaussian Processes for Machine Learning, section 3.6). Several candidate
priors are fitted side by side, so values are (candidates, pads, N) throughout.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

SWEEPS = 16
DAMPING = 0.5
FOLDS = 10


class Prior(NamedTuple):
    """A value is `start + features @ weights` and noise, with standard normal weights."""

    start: Tensor
    features: Tensor
    """(candidates, pads, N, features)."""
    noise: Tensor
    """A variance."""
    log_odds: Tensor
    """(candidates, 1): the belief in each candidate before any label."""


class Guess(NamedTuple):
    """What each candidate makes of each value, and the belief in it."""

    mean: Tensor
    variance: Tensor
    belief: Tensor

    def mix(self, values: Tensor) -> Tensor:
        """Average (candidates, pads, N) by the belief in each candidate."""
        return (self.belief * values).sum(0)


class Posterior(NamedTuple):
    weights: Tensor
    """(candidates, pads, features)."""
    covariance: Tensor
    belief: Tensor
    """(candidates, pads), summing to 1 for each pad."""
    left_out: Tensor
    """(pads, N): each value as predicted without its own label."""
    held_out: Guess
    """Each value as predicted without its family's labels."""


class Chance(NamedTuple):
    """A probability, with its first and second derivatives by the mean of the value."""

    value: Tensor
    slope: Tensor
    bend: Tensor

    def scaled(self, gain: Tensor | float, floor: Tensor | float) -> "Chance":
        return Chance(floor + gain * self.value, gain * self.slope, gain * self.bend)


Likelihood = Callable[[Tensor, Tensor, Tensor], Chance]
"""The chance of each label, from the values' means and variances and the belief in each candidate."""


def below(edge: Tensor | float, mean: Tensor, variance: Tensor) -> Chance:
    """The chance that a Gaussian value is less than the edge."""
    spread = variance.sqrt()
    z = ((edge - mean) / spread).clamp(-9, 9)
    density = torch.exp(-z.square() / 2) / math.sqrt(2 * math.pi)
    return Chance(torch.special.ndtr(z), -density / spread, -z * density / variance)


def between(low: Tensor, high: Tensor, mean: Tensor, variance: Tensor) -> Chance:
    return Chance(*map(torch.sub, below(high, mean, variance), below(low, mean, variance)))


def infer(
    prior: Prior, likelihoods: Sequence[Likelihood], families: Tensor, on_sweep: Callable[[float], None]
) -> Posterior:
    """Each value has one factor for each likelihood. They are stacked along a new first axis."""
    precision = prior.features.new_zeros(len(likelihoods), *prior.features.shape[:-1])
    pull = torch.zeros_like(precision)
    belief = prior.log_odds.softmax(0)
    for sweep in range(SWEEPS):
        on_sweep(sweep / SWEEPS)
        factors = precision.sum(0), pull.sum(0)
        weights, root, fit = _solve(*_gathered(prior.features, *factors))
        mean, variance = _values(prior.features, weights, root)
        left_mean, left_variance = _without(mean, variance, precision, pull)
        chances = [
            likelihood(prior.start + left_mean[index], prior.noise + left_variance[index], belief)
            for index, likelihood in enumerate(likelihoods)
        ]
        chance = Chance(*map(torch.stack, zip(*chances, strict=True)))

        # The marginal likelihood of each candidate: each factor's own normaliser, and that of the weights.
        scale = (left_mean.square() / left_variance - mean.square() / variance + (left_variance / variance).log()) / 2
        normalisers = (chance.value.log() + scale).sum(0)
        belief = (prior.log_odds + fit + normalisers.sum(-1)).softmax(0)

        wanted_precision, wanted_pull = _match(chance, left_mean, left_variance)
        precision, pull = precision.lerp(wanted_precision, DAMPING), pull.lerp(wanted_pull, DAMPING)
    left_out = prior.start + (belief.unsqueeze(-1) * _without(mean, variance, *factors)[0]).sum(0)
    return Posterior(weights, root.mT @ root, belief, left_out, _held_out(prior, *factors, normalisers, families))


def _held_out(prior: Prior, precision: Tensor, pull: Tensor, normalisers: Tensor, families: Tensor) -> Guess:
    """Cross-validation with no training: take away the factors of one fold of families at a time.

    It covers the values that have a family, which come first. Any others stay in every fold.
    """
    folds = folds_of(families)
    gram, target = _gathered(prior.features, precision, pull)
    guess = precision.new_empty(3, *precision.shape[:2], len(folds))
    for fold in folds.unique():
        (out,) = torch.where(folds == fold)
        features = prior.features[:, :, out]
        own_gram, own_target = _gathered(features, precision[..., out], pull[..., out])
        weights, root, fit = _solve(gram - own_gram, target - own_target)
        mean, variance = _values(features, weights, root)
        belief = (prior.log_odds + fit + normalisers.sum(-1) - normalisers[..., out].sum(-1)).softmax(0)
        parts = prior.start[:, out] + mean, prior.noise[..., out] + variance, belief.unsqueeze(-1).expand_as(mean)
        guess[..., out] = torch.stack(parts)
    return Guess(*guess)


def folds_of(families: Tensor) -> Tensor:
    """Dealt in a fixed shuffle. In turn, a dilution series of ten would put each level in a fold of its own."""
    names, family = families.unique(return_inverse=True)
    return torch.randperm(len(names), generator=torch.Generator().manual_seed(0))[family] % FOLDS


def _without(mean: Tensor, variance: Tensor, precision: Tensor, pull: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance that are left when a factor is taken away."""
    left = variance / (1 - variance * precision).clamp(min=1e-6)
    return left * (mean / variance - pull), left


def _gathered(features: Tensor, precision: Tensor, pull: Tensor) -> tuple[Tensor, Tensor]:
    """The factors' precision and pull on the weights."""
    return features.mT @ (precision.unsqueeze(-1) * features), (pull.unsqueeze(-2) @ features).mT


def _solve(gram: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mean of the weights, a triangular root of their covariance, and the logarithm of their normaliser."""
    identity = torch.eye(gram.shape[-1], dtype=gram.dtype)
    root = torch.linalg.solve_triangular(torch.linalg.cholesky(identity + gram), identity, upper=False)
    whitened = root @ target
    fit = whitened.square().sum((-2, -1)) / 2 + root.diagonal(dim1=-2, dim2=-1).log().sum(-1)
    return (root.mT @ whitened).squeeze(-1), root, fit


def _values(features: Tensor, weights: Tensor, root: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance of `features @ weights`."""
    spread = torch.linalg.vector_norm(features @ root.mT, dim=-1)
    return (weights.unsqueeze(-2) @ features.mT).squeeze(-2), spread.square() + 1e-12


def _match(chance: Chance, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
    """The Gaussian factor with a label's effect. One that would widen the posterior only moves it, which is stable."""
    slope = chance.slope / chance.value
    bend = (slope.square() - chance.bend / chance.value).clamp(min=0)
    precision = bend / (1 - variance * bend).clamp(min=1e-3)
    return precision, slope + precision * (mean + variance * slope)
