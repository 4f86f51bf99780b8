"""What a level and a verdict each say about the pads, allowing that a few labels are wrong."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from labeltool.learning.propagation import Chance, between


@dataclass(frozen=True)
class Levels:
    """A level or a measured value confines a pad's position to a range. With neither, that is the whole row."""

    low: Tensor
    """(pads, N)."""
    high: Tensor
    noise: Tensor
    """How far, in levels, the ends of the range may be out."""
    wrong: float

    def __call__(self, mean: Tensor, variance: Tensor, belief: Tensor) -> Chance:
        # A wrong label seldom happens to name a narrow range.
        by_chance = self.wrong * (self.high - self.low).clamp(max=1)
        return between(self.low, self.high, mean, variance + self.noise.square()).scaled(1 - self.wrong, by_chance)


@dataclass(frozen=True)
class Verdicts:
    """Normal says that every pad is in range. Abnormal says only that at least one is not."""

    in_range: Callable[[Tensor, Tensor], Chance]
    """The chance that a pad is, from a value's mean and variance."""
    abnormal: Tensor
    """(pads, N) booleans: the verdict that bears on each pad."""
    singled_out: Tensor
    """(pads, N) booleans: the verdict is about this pad. Where any pad is singled out, it says nothing of the rest."""
    wrong: float

    def __call__(self, mean: Tensor, variance: Tensor, belief: Tensor) -> Chance:
        in_range = self.in_range(mean, variance)
        logs = (belief.unsqueeze(-1) * in_range.value).sum(0).clamp(min=1e-12).log()
        # A pad answers for a verdict only as far as all the others are in range.
        others = torch.where(self.singled_out.any(0), self.singled_out, (logs.sum(0) - logs).exp())
        gain = (1 - 2 * self.wrong) * torch.where(self.abnormal, -others, others)
        return in_range.scaled(gain, torch.where(self.abnormal, 1 - self.wrong, self.wrong))
