"""Distances from patches to a bank of normal ones."""

import torch
from torch import Tensor
from torch.nn import functional

DIMENSIONS = 192
BANK = 2048
AT_RANDOM = 256
"""The bank starts with this many patches drawn by chance. The rest fill the gaps that those leave."""


def closeness_to(patches: Tensor, bank: Tensor) -> Tensor:
    """For each patch, it is largest at the nearest in the bank."""
    return functional.linear(patches, bank, -bank.square().sum(dim=-1) / 2)


def distances_to(patches: Tensor, bank: Tensor) -> Tensor:
    """From each patch to the nearest in the bank."""
    return distances_from(closeness_to(patches, bank), patches)


def distances_from(closeness: Tensor, patches: Tensor) -> Tensor:
    return (patches.square().sum(dim=-1) - 2 * closeness.amax(dim=-1)).clamp(min=1e-4).sqrt()


def apart(patches: Tensor, others: Tensor) -> Tensor:
    return (patches - others).square().sum(dim=-1).clamp(min=1e-4).sqrt()


def nearest_along(patches: Tensor, bank: Tensor) -> Tensor:
    """(batch, patches) places in the bank. Between the last photo's patch and its nearest, no other is nearer."""
    last = patches[-1]
    nearest = closeness_to(last, bank).argmax(dim=-1)
    detour = (
        (patches - last).norm(dim=-1) + (patches - bank[nearest]).norm(dim=-1) - (last - bank[nearest]).norm(dim=-1)
    )
    places, astray = nearest.repeat(len(patches), 1), detour > 1e-2
    places[astray] = closeness_to(patches[astray], bank).argmax(dim=-1)
    return places


def cover(patches: Tensor) -> Tensor:
    """Indices of BANK patches that leave none far away: a greedy coreset, taken in batches for speed."""
    sketch = patches @ torch.randn(DIMENSIONS, 48)
    chosen = [torch.arange(AT_RANDOM) % len(patches)]
    gaps = torch.full((len(patches),), torch.inf)
    for _ in range((BANK - AT_RANDOM) // 64):
        gaps = gaps.minimum(distances_to(sketch, sketch[chosen[-1]]))
        chosen.append(torch.multinomial((gaps / gaps.max()) ** 8 + 1e-20, 64))
    return torch.cat(chosen)
