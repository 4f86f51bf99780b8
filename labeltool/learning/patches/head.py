"""The trainable part of the patch model: patch features in, the logit of abnormal out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from labeltool.errors import LabeltoolError
from labeltool.records import Example, Progress, staged

DIMENSIONS = 192
BANK = 2048
MEMBERS, HIDDEN = 4, 32
ROUNDS, STEPS_PER_ROUND = 8, 30
CANDIDATES = 32
"""The most suspect patches of each photo, chosen again every round. No others can reach the pooling."""
BATCH_PER_VERDICT = 16
FIRST_TOP_K = 6
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.3
NOISE = 0.7
RIDGE_PENALTY, RIDGE_WEIGHT = 0.3, 2.0
FALSE_ALARMS = 0.1
"""With no bad photos, the share of good ones that the threshold gives up."""
HALF_TRUST = 1.0
"""The number of bad photos at which what was learned from them counts as much as distance alone."""


class _Photos(NamedTuple):
    """The training photos, each along the first axis."""

    patches: Tensor
    distances: Tensor
    allowed: Tensor
    abnormal: Tensor
    views: list[list[int]]
    """The photos of each specimen."""

    @property
    def verdicts(self) -> Tensor:
        """Whether each specimen is abnormal."""
        return self.abnormal[[views[0] for views in self.views]]


class PatchHead(nn.Module):
    """(batch, rows, columns, channels) float features -> (batch,) logits. A part is as bad as its worst patch."""

    centre: Tensor
    axes: Tensor
    bank: Tensor
    usual: Tensor
    spread: Tensor
    ridge: Tensor
    shift: Tensor
    distance_weight: Tensor
    trust: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        shapes = {"centre": (channels,), "axes": (channels, DIMENSIONS), "bank": (BANK, DIMENSIONS)}
        for name, shape in (shapes | {"ridge": (DIMENSIONS,)}).items():
            self.register_buffer(name, torch.zeros(shape))
        for name in ("usual", "spread", "shift", "distance_weight", "trust"):
            self.register_buffer(name, torch.ones(()))
        self.scorer = _Scorer()
        self.evidence = nn.Softplus()  # Grad-CAM attaches here: (batch, 1, rows, columns).

    def forward(self, features: Tensor) -> Tensor:
        patches = self._project(features.flatten(1, 2))
        distances = (_distances(patches, self.bank) - self.usual) / self.spread
        learned = self.scorer(patches, distances).mean(dim=-1) + (patches.mean(dim=1) @ self.ridge)[:, None]
        scores = self.trust * learned + self.distance_weight * distances + self.shift
        worst = self.evidence(scores.unflatten(1, (1, *features.shape[1:3]))).amax(dim=(1, 2, 3))
        return worst + torch.log(1 - torch.exp(-worst) + 1e-5)  # Undoes the softplus.

    @torch.no_grad()
    def fit(self, samples: Sequence[Example], *, seed: int, progress: Progress) -> None:
        """Replace all state with what these photos teach. At least two must be normal; none need be abnormal."""
        abnormal = torch.tensor([sample.abnormal for sample in samples], dtype=torch.bool)
        if (~abnormal).sum() < 2:
            raise LabeltoolError("Training needs at least two normal parts to compare with. Label about twenty.")
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            progress(0, "Learning what is usual")
            self._fit_projection(samples)
            patches = torch.empty(len(samples), samples[0].pixels[..., 0].size, DIMENSIONS)
            for row, sample in zip(patches, samples, strict=True):
                row.copy_(self._project(_flat(sample)))
            distances = self._fit_bank(patches, abnormal, _families(samples), staged(progress, 0.2, 0.6))
            self._fit_threshold(distances[~abnormal].amax(dim=1))
            self.scorer = _Scorer()
            self.trust.zero_()
            self.ridge.zero_()
            if abnormal.any():
                allowed = torch.stack([_allowed(sample) for sample in samples])
                self._fit_defects(
                    _Photos(patches, distances, allowed, abnormal, _views(samples)), staged(progress, 0.6, 1)
                )

    def made_normal(self, features: Tensor) -> Tensor:
        """The features, with each patch moved on to the nearest one in the bank."""
        patches = self._project(features.flatten(1, 2))
        nearest = self.bank[_closeness(patches, self.bank).argmax(dim=-1)]
        back = self.axes.T / self.axes.square().sum(dim=0).clamp(min=1e-12)[:, None]  # The axes are orthogonal.
        return features + ((nearest - patches) @ back).reshape_as(features)

    def _project(self, features: Tensor) -> Tensor:
        return (features - self.centre) @ self.axes

    def _fit_projection(self, samples: Sequence[Example]) -> None:
        """Principal axes, half whitened: defects live in the weak ones, but so does noise."""
        stride = max(len(samples) // 24, 1)
        patches = torch.cat([_flat(sample, int(torch.randint(stride, ())), stride) for sample in samples])
        self.centre = patches.mean(dim=0)
        patches -= self.centre
        variances, axes = torch.linalg.eigh(patches.T @ patches / len(patches))
        spreads = variances[-DIMENSIONS:].clamp(min=1e-3).sqrt()
        self.axes = (axes[:, -DIMENSIONS:] / (spreads * spreads.mean()).sqrt()).contiguous()

    def _fit_bank(self, patches: Tensor, abnormal: Tensor, families: Tensor, progress: Progress) -> Tensor:
        """Fill the bank from normal photos, and give each patch's distance to it as if its family were new."""
        normal = torch.where(~abnormal)[0]
        drawn = torch.randperm(len(normal) * patches.shape[1])[: 16 * BANK]
        photos, places = normal[drawn % len(normal)], drawn // len(normal)
        kept = _cover(patches[photos, places])
        self.bank, owners = patches[photos[kept], places[kept]], families[photos[kept]]
        distances = torch.empty(patches.shape[:2])
        for index, family in enumerate(families):
            progress(index / len(families), "Comparing with the normal parts")
            distances[index] = _distances(patches[index], self.bank[owners != family])
        self.usual = distances[normal].amax(dim=1).median()
        self.spread = distances[normal].std().clamp(min=1e-2)
        return (distances - self.usual) / self.spread

    def _fit_threshold(self, worst: Tensor) -> None:
        """Score by distance alone, with logit 0 near the top of the normal photos' worst distances."""
        threshold = worst.quantile(1 - FALSE_ALARMS).clamp(min=0.3)
        self.distance_weight = 3 / threshold  # The median normal photo scores 0.05.
        self.shift = torch.tensor(-3.0)

    def _fit_defects(self, photos: _Photos, progress: Progress) -> None:
        """Learn what defects look like. A few show only some kinds, so distance keeps a share of the score."""
        _train(self.scorer, photos, progress)
        abnormal, means = photos.verdicts, photos.patches.mean(dim=1)
        self.ridge, offset = _ridge(torch.stack([means[views].mean(dim=0) for views in photos.views]), abnormal)
        self.trust = abnormal.sum() / (abnormal.sum() + HALF_TRUST)
        self.distance_weight = (1 - self.trust) * self.distance_weight
        self.shift = (1 - self.trust) * self.shift + self.trust * offset


class _Scorer(nn.Module):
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


def _train(scorer: _Scorer, photos: _Photos, progress: Progress) -> None:
    """Multiple-instance learning: a specimen's verdict teaches only its most suspect patches, in whichever view."""
    patches, distances, abnormal = photos.patches.flatten(0, 1), photos.distances.flatten(), photos.verdicts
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
            functional.binary_cross_entropy_with_logits(logits, targets).backward()
        optimiser.step()
        optimiser.zero_grad()


def _suspects(scorer: _Scorer, photos: _Photos) -> Tensor:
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


def _ridge(means: Tensor, abnormal: Tensor) -> tuple[Tensor, Tensor]:
    """Weights and offset of a vote on the photo's mean patch, for faults that no single patch shows."""
    centre, scale = means.mean(dim=0), means.std(dim=0).clamp(min=1e-3) * DIMENSIONS**0.5
    inputs, targets = (means - centre) / scale, RIDGE_WEIGHT * (2 * abnormal.float() - 1)
    gram = inputs.T @ inputs + RIDGE_PENALTY * torch.eye(DIMENSIONS)
    weights = torch.linalg.solve(gram, inputs.T @ targets) / scale
    # The classes' shares are left out: they say more about the queue than about the parts.
    return weights, -centre @ weights


def _closeness(patches: Tensor, bank: Tensor) -> Tensor:
    """For each patch, it is largest at the nearest in the bank."""
    return functional.linear(patches, bank, -bank.square().sum(dim=-1) / 2)


def _distances(patches: Tensor, bank: Tensor) -> Tensor:
    """From each patch to the nearest in the bank."""
    closeness = _closeness(patches, bank).amax(dim=-1)
    return (patches.square().sum(dim=-1) - 2 * closeness).clamp(min=1e-4).sqrt()


def _cover(patches: Tensor) -> Tensor:
    """Indices of BANK patches that leave none far away: a greedy coreset, taken in batches for speed."""
    sketch = patches @ torch.randn(DIMENSIONS, 48)
    chosen = [torch.arange(BANK // 8) % len(patches)]
    gaps = torch.full((len(patches),), torch.inf)
    for _ in range(28):
        gaps = gaps.minimum(_distances(sketch, sketch[chosen[-1]]))
        chosen.append(torch.multinomial((gaps / gaps.max()) ** 8 + 1e-20, BANK // 32))
    return torch.cat(chosen)


def _families(samples: Sequence[Example]) -> Tensor:
    """Each photo's family; or, if the normal ones are all of one, each photo on its own."""
    if len({sample.family for sample in samples if not sample.abnormal}) < 2:
        return torch.arange(len(samples))
    return torch.tensor([sample.family for sample in samples])


def _views(samples: Sequence[Example]) -> list[list[int]]:
    by_specimen: dict[int, list[int]] = {}
    for index, sample in enumerate(samples):
        by_specimen.setdefault(-1 - index if sample.specimen is None else sample.specimen, []).append(index)
    return list(by_specimen.values())


def _allowed(sample: Example) -> Tensor:
    """The patches that may take the blame."""
    if sample.abnormal and sample.marked is not None and sample.marked.any():
        return torch.tensor(sample.marked).flatten()
    return torch.ones(sample.pixels[..., 0].size, dtype=torch.bool)


def _flat(sample: Example, start: int = 0, stride: int = 1) -> Tensor:
    patches = sample.pixels.reshape(-1, sample.pixels.shape[-1])
    return torch.from_numpy(patches[start::stride].astype(np.float32))
