"""What a defect looks like, patch by patch, learned from verdicts on whole specimens."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from labeltool.learning.patches.bank import DIMENSIONS
from labeltool.records import Progress

MEMBERS, HIDDEN = 4, 32
ROUNDS, STEPS_PER_ROUND = 8, 30
CANDIDATES = 32
"""The most suspect patches of each photo, chosen again every round. No others can reach the pooling."""
BATCH_PER_VERDICT = 16
FIRST_TOP_K = 6
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.3
NOISE = 0.7


class Photos(NamedTuple):
    """The training photos, each along the first axis."""

    patches: Tensor
    distances: Tensor
    allowed: Tensor
    abnormal: Tensor
    views: list[list[int]]
    """The photos of each specimen."""
    folds: Tensor
    """The member of the scorer that never learns from each photo, or -1."""

    @property
    def verdicts(self) -> Tensor:
        """Whether each specimen is abnormal."""
        return self.abnormal[[views[0] for views in self.views]]


class Scorer(nn.Module):
    """Small networks side by side, each giving a patch a logit. They start by following its distance."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Parameter(torch.randn(DIMENSIONS + 1, MEMBERS * HIDDEN) * 0.3 / DIMENSIONS**0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(MEMBERS * HIDDEN))
        self.output = nn.Parameter(torch.randn(MEMBERS, HIDDEN) * 0.1)
        self.linear = nn.Parameter(torch.zeros(DIMENSIONS + 1, MEMBERS))
        self.bias = nn.Parameter(torch.zeros(MEMBERS))

    def forward(self, patches: Tensor, distances: Tensor) -> Tensor:
        inputs = torch.cat([patches, distances[..., None]], dim=-1)
        hidden = (inputs @ self.hidden + self.hidden_bias).relu().unflatten(-1, (MEMBERS, HIDDEN))
        return (hidden * self.output).sum(dim=-1) + inputs @ self.linear + distances[..., None] + self.bias


def train_scorer(scorer: Scorer, photos: Photos, progress: Progress) -> None:
    """Multiple-instance learning: a specimen's verdict teaches only its most suspect patches, in whichever view."""
    patches, distances, abnormal = photos.patches.flatten(0, 1), photos.distances.flatten(), photos.verdicts
    taught = photos.folds[[views[0] for views in photos.views], None] != torch.arange(MEMBERS)
    optimiser = torch.optim.AdamW(scorer.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    noise = NOISE * torch.randn(256, CANDIDATES, DIMENSIONS)  # Fresh noise would cost more than the step itself.
    steps = ROUNDS * STEPS_PER_ROUND
    for step in range(steps):
        if step % STEPS_PER_ROUND == 0:
            progress(step / steps, "Learning the defects")
            places = _suspects(scorer, photos)
        batch = _balanced_batch(abnormal)
        chosen = places[batch]
        # Several patches at first, so that one false lead cannot take over.
        top_k = round(FIRST_TOP_K ** max(1 - 1.5 * step / steps, 0))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(2 * (1 - step / steps), 1)
        with torch.enable_grad():
            scores = scorer(patches[chosen] + noise[torch.randint(len(noise), batch.shape)], distances[chosen])
            logits = scores.topk(top_k, dim=1).values.mean(dim=1)
            targets = abnormal[batch, None].float().expand_as(logits)
            functional.binary_cross_entropy_with_logits(logits, targets, _weights(taught[batch])).backward()
        optimiser.step()
        optimiser.zero_grad()


def _suspects(scorer: Scorer, photos: Photos) -> Tensor:
    """(specimens, CANDIDATES) places of the highest scoring patches among all. A small box repeats its best patch."""
    scores = torch.stack([scorer(*photo).amax(dim=-1) for photo in zip(photos.patches, photos.distances, strict=True)])
    scores, everywhere = scores.masked_fill(~photos.allowed, -torch.inf), torch.arange(scores.numel()).view_as(scores)
    suspects = []
    for views in photos.views:
        best, places = scores[views].flatten().topk(CANDIDATES)
        suspects.append(everywhere[views].flatten()[torch.where(best.isfinite(), places, places[0])])
    return torch.stack(suspects)


def _balanced_batch(abnormal: Tensor) -> Tensor:
    sides = torch.stack([abnormal, ~abnormal]).float()
    return torch.multinomial(sides, BATCH_PER_VERDICT, replacement=True).flatten()


def _weights(taught: Tensor) -> Tensor:
    """Keeps a batch balanced for each member, whatever it leaves out."""
    sides = taught.float().view(2, BATCH_PER_VERDICT, MEMBERS)
    return (sides / sides.mean(dim=1, keepdim=True).clamp(min=1e-6)).flatten(0, 1)


def deal(families: Tensor, abnormal: Tensor) -> Tensor:
    """Each photo's fold. Families stay whole, and each verdict is shared out as evenly as they allow."""
    _, places = families.unique(return_inverse=True)
    counts = torch.stack([places.bincount(side.float()) / side.sum() for side in (abnormal, ~abnormal)], dim=1)
    folds, loads = torch.empty(len(counts), dtype=torch.long), torch.zeros(MEMBERS, 2)
    for family in counts.sum(dim=1).argsort(descending=True, stable=True):
        folds[family] = (loads @ counts[family]).argmin()
        loads[folds[family]] += counts[family]
    return folds[places]


def telling_photos(scorer: Scorer, photos: Photos) -> list[int]:
    """The photos that show their specimen's verdict: every view of a normal one, and the worst of an abnormal one."""

    def worst(view: int) -> float:
        return float(scorer(photos.patches[view], photos.distances[view]).mean(dim=-1).max())

    chosen = ([max(views, key=worst)] if views[1:] and photos.abnormal[views[0]] else views for views in photos.views)
    return [view for views in chosen for view in views]
