"""What a defect looks like, patch by patch, learned from verdicts on whole specimens."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from labeltool.learning.patches.bank import DIMENSIONS
from labeltool.learning.patches.shortlist import Search, Shortlist, in_chunks
from labeltool.records import Progress

MEMBERS, HIDDEN = 4, 32
ROUNDS, STEPS_PER_ROUND = 8, 30
FRESH_LOOKS = (2, 5)
"""The rounds before which the shortlist is drawn up again."""
CANDIDATES = 16
"""The most suspect patches of each specimen, chosen again every round. No others can reach the pooling."""
BATCH_PER_VERDICT = 32
FIRST_TOP_K = 6
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.3
NOISE = 0.9


class Labels(NamedTuple):
    abnormal: Tensor
    folds: Tensor
    """For each photo, the member of the scorer that never learns from it, or -1."""
    views: Tensor
    """(specimens, most views) photos. A specimen with fewer is padded with -1."""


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

    def highest(self, patches: Tensor, distances: Tensor) -> Tensor:
        return self(patches, distances).amax(dim=-1)


def train_scorer(scorer: Scorer, labels: Labels, search: Search, progress: Progress) -> Shortlist:
    """Multiple-instance learning: a specimen's verdict teaches only its most suspect patches, in whichever view."""
    abnormal, folds, shortlist = labels.abnormal[labels.views[:, 0]], labels.folds[labels.views[:, 0]], search.farthest
    optimiser = torch.optim.AdamW(scorer.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    noise = NOISE * torch.randn(256, CANDIDATES, DIMENSIONS)  # Fresh noise would cost more than the step itself.
    for turn in range(ROUNDS):
        progress(turn / ROUNDS, "Learning the defects")
        shortlist = search.most_suspect(scorer.highest) if turn in FRESH_LOOKS else shortlist
        patches, distances = _suspects(scorer, shortlist, labels.views)
        for step in range(STEPS_PER_ROUND):
            done, batch = (turn + step / STEPS_PER_ROUND) / ROUNDS, _balanced_batch(abnormal)
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(2 * (1 - done), 1)
            with torch.enable_grad():
                scores = scorer(patches[batch] + noise[torch.randint(len(noise), batch.shape)], distances[batch])
                _loss(scores, folds[batch], done).backward()
            optimiser.step()
            optimiser.zero_grad()
    return shortlist


def _suspects(scorer: Scorer, shortlist: Shortlist, views: Tensor) -> tuple[Tensor, Tensor]:
    """Each specimen's highest scoring patches, and their distances. A small box repeats its best patch."""
    scores = in_chunks(scorer.highest, shortlist.patches, shortlist.distances)
    allowed = shortlist.allowed[views] & (views >= 0)[..., None]
    best, places = scores[views].masked_fill(~allowed, -torch.inf).flatten(1).topk(CANDIDATES)
    places = torch.where(best.isfinite(), places, places[:, :1])
    chosen = views.gather(1, places // scores.shape[1]), places % scores.shape[1]
    return shortlist.patches[chosen], shortlist.distances[chosen]


def _balanced_batch(abnormal: Tensor) -> Tensor:
    """The abnormal half comes first."""
    sides = torch.stack([abnormal, ~abnormal]).float()
    return torch.multinomial(sides, BATCH_PER_VERDICT, replacement=True).flatten()


def _loss(scores: Tensor, folds: Tensor, done: float) -> Tensor:
    """Of a balanced batch's (specimens, CANDIDATES, MEMBERS) scores. Each member gives the verdicts equal weight."""
    top_k = round(FIRST_TOP_K ** max(1 - 1.5 * done, 0))  # Several at first, so that one false lead cannot take over.
    bad, good = scores.topk(top_k, dim=1).values.mean(dim=1).chunk(2)
    losses = functional.softplus(torch.stack([-bad, good]))
    taught = (folds[:, None] != torch.arange(MEMBERS)).view_as(losses)
    return ((losses * taught).sum(dim=1) / taught.sum(dim=1).clamp(min=1)).mean()


def deal(families: Tensor, abnormal: Tensor) -> Tensor:
    """Each photo's fold. Families stay whole, and each verdict is shared out as evenly as they allow."""
    _, places = families.unique(return_inverse=True)
    counts = torch.stack([places.bincount(side.float()) / side.sum() for side in (abnormal, ~abnormal)], dim=1)
    folds, loads = torch.empty(len(counts), dtype=torch.long), torch.zeros(MEMBERS, 2)
    for family in counts.sum(dim=1).argsort(descending=True, stable=True):
        folds[family] = (loads @ counts[family]).argmin()
        loads[folds[family]] += counts[family]
    return folds[places]


def telling_photos(scores: Tensor, labels: Labels) -> Tensor:
    """Which photos show their specimen's verdict: every view of a normal one, and the worst of an abnormal one."""
    by_view = scores.mean(dim=-1).amax(dim=1)[labels.views].masked_fill(labels.views < 0, -torch.inf)
    worst = labels.views.gather(1, by_view.argmax(dim=1, keepdim=True))
    return (~labels.abnormal).index_fill(0, worst.flatten(), True)
