"""A linear vote on a whole photo's pooled features, for faults that no single patch shows."""

import torch
from torch import Tensor
from torch.nn import functional

RIDGE_PENALTY = 0.3
SHARES = (1, 1, 1, 0.3, 0.3)
"""In the vote, of each of the statistics that `pool` gives."""


def pool(features: Tensor) -> Tensor:
    """Each channel's mean and extremes, and the extremes of a patch less its neighbours, which a tiny defect sets."""
    planes, channels = features.permute(0, 3, 1, 2), features.shape[-1]
    kernel = torch.tensor([[0, -0.25, 0], [-0.25, 1, -0.25], [0, -0.25, 0]]).repeat(channels, 1, 1, 1)
    contrast = functional.conv2d(planes, kernel, groups=channels)
    return torch.cat([planes.mean(dim=(2, 3)), *_extremes(planes), *_extremes(contrast)], dim=1)


def _extremes(planes: Tensor) -> tuple[Tensor, Tensor]:
    flat = planes.flatten(2)
    if flat.requires_grad:  # The same values, with a far cheaper gradient.
        return flat.max(dim=2).values, flat.min(dim=2).values
    return flat.amax(dim=2), flat.amin(dim=2)


def fit_ridge(inputs: Tensor, abnormal: Tensor, families: Tensor, taught: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Ridge regression on to plus or minus 1: weights, bias, and each photo's vote had its family been left out.

    Photos that are not `taught` get so large a penalty that they move nothing.
    """
    penalties = torch.where(taught, RIDGE_PENALTY, 1e6)
    inverse = torch.linalg.inv((inputs @ inputs.T).double() + 1 + penalties.diag())
    unseen = 2 * abnormal.double() - 1
    dual = inverse @ unseen
    for family in families.unique():
        own = torch.where(families == family)[0]
        unseen[own] -= torch.linalg.solve(inverse[own[:, None], own], dual[own])
    return dual.float() @ inputs, dual.sum().float(), unseen.float()
