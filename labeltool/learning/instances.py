"""Learn which cells are abnormal from verdicts on whole photos, and cross-validate while doing so.

Every fold of every weight size is one column of a matrix, so that all of them cost little more than one.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

FOLDS = 4
CHUNK = 384
"""The most photos whose features are held at once. A larger set is drawn from afresh every few steps."""
STEPS_A_CHUNK = 6
LEARNING_RATE = 0.3
TEMPERS = (1.0, 0.7, 0.5)
"""Factors on the logit, to cool a model that cross-validation finds too sure of itself."""


@dataclass(frozen=True)
class Bags:
    features: Callable[[Tensor], Tensor]
    """From indices of photos to their (photos, cells, features)."""
    abnormal: Tensor
    families: Tensor
    wrong: float

    def losses(self, logits: Tensor, photos: Tensor) -> Tensor:
        """For (photos, columns) logits. Each class weighs the same in all, and a wrong label's cost is bounded."""
        abnormal, share = self.abnormal[photos, None], self.abnormal.float().mean()
        right = self.wrong + (1 - 2 * self.wrong) * torch.where(abnormal, logits, -logits).sigmoid()
        return -right.log() / (2 * torch.where(abnormal, share, 1 - share))


class Scorers(NamedTuple):
    """A cell's score is `features @ weights + bias`, with a column for each scorer."""

    weights: Tensor
    bias: Tensor

    def logits(self, features: Tensor) -> Tensor:
        """A photo's logit is a soft maximum of its cells' scores."""
        return (features @ self.weights).logsumexp(1) + self.bias


def learn(
    bags: Bags, sizes: Sequence[float], steps: int, generator: torch.Generator, on_step: Callable[[float], None]
) -> tuple[Scorers, Tensor, Tensor]:
    """The scorers, a factor for each one's logit, and each photo's logit from the fold that left it out, or NaN.

    Sizes and tempers count by how they do on left-out photos.
    """
    held_out = _folds(bags, generator)
    scorers = _descend(bags, ~held_out.repeat(1, len(sizes)), sizes, steps, generator, on_step)
    photos, tempers = torch.arange(len(held_out)), torch.tensor(TEMPERS)
    logits = torch.cat([scorers.logits(bags.features(batch)) for batch in photos.split(32)])
    losses = bags.losses(tempers[:, None, None] * logits, photos).unflatten(-1, (-1, FOLDS)) * held_out.unsqueeze(1)
    belief = (-losses.sum((1, 3))).flatten().softmax(0).unflatten(0, (len(tempers), -1))
    factors = tempers @ belief
    unseen = (factors @ logits.unflatten(-1, (-1, FOLDS)) * held_out).sum(-1) / held_out.sum(-1)
    return scorers, (factors / FOLDS).repeat_interleave(FOLDS), unseen


def _folds(bags: Bags, generator: torch.Generator) -> Tensor:
    """(photos, FOLDS): whether a fold leaves a photo out. Families stay whole, and no fold loses a whole class."""
    names, family = bags.families.unique(return_inverse=True)
    abnormal = torch.zeros(len(names)).index_add(0, family, bags.abnormal.float()) > 0
    turn = (abnormal + torch.rand(len(names), generator=generator)).argsort().argsort()
    held_out = turn[family, None] % FOLDS == torch.arange(FOLDS)
    return held_out & ~held_out[bags.abnormal].all(0) & ~held_out[~bags.abnormal].all(0)


def _descend(
    bags: Bags,
    used: Tensor,
    sizes: Sequence[float],
    steps: int,
    generator: torch.Generator,
    on_step: Callable[[float], None],
) -> Scorers:
    photos = torch.randperm(len(used), generator=generator)[:CHUNK]
    features = bags.features(photos)
    whiten = _whitening(features)
    stiffness = len(photos) / len(used) / (2 * torch.tensor(sizes).square().repeat_interleave(FOLDS))
    free = torch.zeros(len(whiten), used.shape[1], requires_grad=True)
    bias = torch.full((used.shape[1],), -math.log(features.shape[1]), requires_grad=True)
    optimiser = torch.optim.Adam([free, bias], LEARNING_RATE, betas=(0.8, 0.9))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
    for step in range(steps):
        on_step(step / steps)
        if len(used) > CHUNK and step and step % STEPS_A_CHUNK == 0:
            photos = torch.randperm(len(used), generator=generator)[:CHUNK]
            features = bags.features(photos)
        with torch.enable_grad():
            scorers = Scorers(whiten @ free, bias)
            misfit = bags.losses(scorers.logits(features), photos)[used[photos]].sum()
            optimiser.zero_grad()
            (misfit + (stiffness * scorers.weights.square()).sum()).backward()
        optimiser.step()
        schedule.step()
    return Scorers((whiten @ free).detach(), bias.detach())


def _whitening(features: Tensor) -> Tensor:
    """Coordinates in which the features are nearly uncorrelated, so that a few dozen steps are enough."""
    sample = features.flatten(0, 1)[::7]
    spreads, axes = torch.linalg.eigh(sample.T @ sample / len(sample))
    return axes / (spreads + 1e-2).sqrt()
