"""A linear vote on a whole photo's pooled features, for faults that no single patch shows."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

RIDGE_PENALTY = 0.3
SHARES = (1, 1, 1, 0.3, 0.3)
"""In the vote, of each of the statistics that `pool` gives."""
VOTE_WEIGHT = 16.0
"""Of the vote, which aims at plus or minus 1, against the worst patch's score."""
CLEAR_GAP = 0.5
"""The vote has its full weight once the verdicts' mean votes lie this far apart on families it has not seen."""
THRESHOLD = 0.4
"""Of the way from the mean normal vote to the mean abnormal one: a missed defect is worse than a false alarm."""


class Vote(NamedTuple):
    weights: Tensor
    bias: Tensor
    unseen: Tensor
    """Each photo's vote had its family been left out."""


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


def fit_vote(pooled: Tensor, abnormal: Tensor, families: Tensor, taught: Tensor) -> Vote:
    """`taught` weighs each photo's label, from 0 to 1.

    The threshold ignores the verdicts' shares, which say more about the queue than about the parts.
    """
    centre, variances = pooled.mean(dim=0), pooled.var(dim=0).view(len(SHARES), -1)
    # A floor, so that a channel that happens to be steady in a few photos does not take over.
    variances = variances + 0.1 * variances.mean(dim=1, keepdim=True) + 1e-6
    scale = (variances * variances.shape[1] * sum(SHARES) / torch.tensor(SHARES)[:, None]).sqrt().flatten()
    weights, bias, unseen = fit_ridge((pooled - centre) / scale, abnormal, families, taught)
    good, bad = (unseen[side] @ taught[side] / taught[side].sum() for side in (~abnormal, abnormal))
    share, threshold = VOTE_WEIGHT * ((bad - good) / CLEAR_GAP).clamp(0, 1), good.lerp(bad, THRESHOLD)
    weights = share * weights / scale
    return Vote(weights, share * (bias - threshold) - centre @ weights, share * (unseen - threshold))


def fit_ridge(inputs: Tensor, abnormal: Tensor, families: Tensor, taught: Tensor) -> Vote:
    """Ridge regression on to plus or minus 1. The less a photo is `taught`, the more loosely it is fitted."""
    penalties = RIDGE_PENALTY / (taught + 1e-6)
    inverse = torch.linalg.inv((inputs @ inputs.T).double() + 1 + penalties.diag())
    unseen = 2 * abnormal.double() - 1
    dual = inverse @ unseen
    for family in families.unique():
        own = torch.where(families == family)[0]
        unseen[own] -= torch.linalg.solve(inverse[own[:, None], own], dual[own])
    return Vote(dual.float() @ inputs, dual.sum().float(), unseen.float())
