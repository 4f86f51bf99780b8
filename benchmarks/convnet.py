"""ConvNet3_4 of Tufo et al. (2024), the peer in the retraining and overlay benchmarks."""

from statistics import median

import torch
from torch import nn

from benchmarks.timing import seconds
from labeltool.learning.papers import architectures

INPUT = (3, 225, 215)
BATCH = 16
STEPS = 7_500
"""50 epochs of 2,400 pictures."""


def convnet3_4() -> nn.Sequential:
    torch.manual_seed(0)
    return architectures.convnet3_4(INPUT[1:])


def step_seconds(*, warm_up: int = 3, timed: int = 9) -> float:
    """The median time of a training step. Loading and augmenting pictures is left out, in the paper's favour."""
    network = convnet3_4()
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-4, weight_decay=1e-2)
    pictures, classes = torch.rand(BATCH, *INPUT), torch.arange(BATCH) % 2

    def step() -> None:
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(pictures), classes).backward()
        optimiser.step()

    return median([seconds(step) for _ in range(warm_up + timed)][warm_up:])
