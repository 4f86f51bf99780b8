"""Find the patches that may be a training photo's worst.

Searching the whole bank for every patch would cost more than the rest of the fit. So each patch gets a rough distance,
from a small part of the bank, and only a photo's most suspect get the true one.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from labeltool.learning.patches.bank import AT_RANDOM, closeness_to, distances_from, distances_to

SHORTLIST = 64
PATCHES_AT_ONCE = 2048
"""Enough to be worth sharing among threads, and few enough for the processor's cache."""


class Shortlist(NamedTuple):
    """Each is (photos, SHORTLIST, ...)."""

    patches: Tensor
    distances: Tensor
    allowed: Tensor
    """Those that may take the blame."""


class Search:
    """Distances are as if each photo's family were new. They count `spread`s beyond the `usual` worst of a normal one.

    `own` is (photos, bank): which of the bank's patches came from a photo's family.
    """

    def __init__(self, patches: Tensor, allowed: Tensor, normal: Tensor, bank: Tensor, own: Tensor) -> None:
        self._patches, self._allowed, self._bank, self._own = patches, allowed, bank, own
        self._photos = torch.arange(len(patches))[:, None]
        rough = in_chunks(lambda chunk: distances_to(chunk, bank[:AT_RANDOM]), patches)
        drawn = torch.randint(patches.shape[1], (len(patches), 4096 // len(patches) + 1))
        first = self._highest(rough)
        self.usual = first.distances[normal].amax(dim=1).median()
        self.spread = self._distances(patches[self._photos, drawn])[normal].std().clamp(min=1e-2)
        self._rough, self.farthest = (rough - self.usual) / self.spread, self._standardised(first)

    def most_suspect(self, score: Callable[[Tensor, Tensor], Tensor]) -> Shortlist:
        """By a score of patches and their distances."""
        return self._standardised(self._highest(in_chunks(score, self._patches, self._rough)))

    def _highest(self, scores: Tensor) -> Shortlist:
        """Patches in a person's box come first."""
        chosen = self._photos, (scores + 1e3 * self._allowed).topk(SHORTLIST).indices
        patches = self._patches[chosen]
        return Shortlist(patches, self._distances(patches), self._allowed[chosen])

    def _standardised(self, shortlist: Shortlist) -> Shortlist:
        return shortlist._replace(distances=(shortlist.distances - self.usual) / self.spread)

    def _distances(self, patches: Tensor) -> Tensor:
        def to_others(chunk: Tensor, own: Tensor) -> Tensor:
            return distances_from(closeness_to(chunk, self._bank).sub_(1e6 * own[:, None]), chunk)

        return in_chunks(to_others, patches, self._own)


def in_chunks(work: Callable[..., Tensor], *by_photo: Tensor) -> Tensor:
    """The first tensor is (photos, patches, ...)."""
    photos = max(PATCHES_AT_ONCE // by_photo[0].shape[1], 1)
    return torch.cat([work(*chunk) for chunk in zip(*(whole.split(photos) for whole in by_photo), strict=True)])
