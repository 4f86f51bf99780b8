"""Distances from patches to a bank of normal ones."""

import torch
from torch import Tensor
from torch.nn import functional

DIMENSIONS = 192
BANK = 2048


def closeness_to(patches: Tensor, bank: Tensor) -> Tensor:
    """For each patch, it is largest at the nearest in the bank."""
    return functional.linear(patches, bank, -bank.square().sum(dim=-1) / 2)


def distances_to(patches: Tensor, bank: Tensor) -> Tensor:
    """From each patch to the nearest in the bank."""
    closeness = closeness_to(patches, bank).amax(dim=-1)
    return (patches.square().sum(dim=-1) - 2 * closeness).clamp(min=1e-4).sqrt()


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
    chosen = [torch.arange(BANK // 8) % len(patches)]
    gaps = torch.full((len(patches),), torch.inf)
    for _ in range(28):
        gaps = gaps.minimum(distances_to(sketch, sketch[chosen[-1]]))
        chosen.append(torch.multinomial((gaps / gaps.max()) ** 8 + 1e-20, BANK // 32))
    return torch.cat(chosen)
