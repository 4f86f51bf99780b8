"""Tell when a photo shows something that no training photo did."""

import torch
from torch import Tensor, nn

from labeltool.learning.colours import spread_out, squared_distances

HEADROOM = 1.5
"""Strange is this many times further out than nine in ten training photos are from the other families."""
SAMPLE = 20_000


class Novelty(nn.Module):
    """Each photo is a set of points, and is as strange as the one that lies furthest from a bank of known points."""

    bank: Tensor
    limit: Tensor

    def __init__(self, size: int, traits: int, *, least: float) -> None:
        """Nothing nearer than `least` is strange, however alike the training photos are."""
        super().__init__()
        self.least = least
        self.register_buffer("bank", torch.zeros(size, traits).double())
        self.register_buffer("limit", torch.tensor([least]).double())

    def forward(self, points: Tensor, slack: Tensor) -> Tensor:
        """From (N, points, traits) to (N, 1), above 1 if strange. Distances are divided by the (N, points) slack."""
        gaps = (squared_distances(points, self.bank).amin(-1) + 1e-6).sqrt()
        return (gaps / slack).amax(-1, keepdim=True) / self.limit

    def fit(self, points: Tensor, slack: Tensor, families: Tensor, generator: torch.Generator) -> None:
        pool = points.flatten(0, 1)
        sample = torch.randperm(len(pool), generator=generator)[:SAMPLE]
        kept = sample[spread_out(pool[sample], len(self.bank), slack.flatten()[sample])]
        self.bank.copy_(pool[kept])
        owners = families[kept // points.shape[1]]
        gaps = [
            (torch.cdist(photo, self.bank[owners != family]).amin(-1) / give).max()
            for photo, give, family in zip(points, slack, families, strict=True)
            if (owners != family).any()
        ]
        self.limit.fill_(max(self.least, HEADROOM * float(torch.stack(gaps).quantile(0.9)) if gaps else 0))
