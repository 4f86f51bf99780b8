"""The trainable part of the patch model: patch features in, the logit of abnormal out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from labeltool.errors import LabeltoolError
from labeltool.records import Example, ModelInput, Progress, staged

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
RIDGE_PENALTY = 0.3
VOTE_WEIGHT = 16.0
"""Of the whole photo's vote, which aims at plus or minus 1, against the worst patch's score."""
CLEAR_GAP = 0.5
"""The vote has its full weight once the verdicts' mean votes lie this far apart on families it has not seen."""
THRESHOLD = 0.4
"""Of the way from the mean normal vote to the mean abnormal one: a missed defect is worse than a false alarm."""
SHARES = (1, 1, 1, 0.3, 0.3)
"""In the vote, of each of the statistics that `_pooled` gives."""
TEMPERATURE = 2.0
"""The worst patch and the vote mostly tell of the same defect, so their sum is surer than it should be."""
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
    """(batch, rows, columns, channels) float features -> (batch,) logits.

    The logit adds the score of the worst patch to a linear vote on the features pooled over the whole photo.
    """

    centre: Tensor
    axes: Tensor
    bank: Tensor
    usual: Tensor
    spread: Tensor
    originals: Tensor
    """The bank's patches before projection."""
    ridge: Tensor
    offset: Tensor
    shift: Tensor
    distance_weight: Tensor
    trust: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        shapes = {"centre": (channels,), "axes": (channels, DIMENSIONS), "bank": (BANK, DIMENSIONS)}
        for name, shape in (shapes | {"ridge": (len(SHARES) * channels,), "offset": ()}).items():
            self.register_buffer(name, torch.zeros(shape))
        self.register_buffer("originals", torch.zeros(BANK, channels, dtype=torch.int8))
        for name in ("usual", "spread", "shift", "distance_weight", "trust"):
            self.register_buffer(name, torch.ones(()))
        self.scorer = _Scorer()
        self.evidence = nn.Softplus()  # Grad-CAM attaches here: (batch, 1, rows, columns).

    def forward(self, features: Tensor) -> Tensor:
        patches = self._project(features.flatten(1, 2))
        scores = self._scores(patches, _distances(patches, self.bank))
        evidence = self.evidence(scores.unflatten(1, (1, *features.shape[1:3])))
        return self._logit(evidence.amax(dim=(1, 2, 3)), features)

    def along_path(self, features: Tensor) -> Tensor:
        """The same logits as `forward`, and far quicker for steps from `made_normal`'s features to the last photo's."""
        flat = features.flatten(1, 2)
        with torch.no_grad():
            patches = self._project(flat)
            nearest = self.bank[_nearest_along(patches, self.bank)]
            worst = torch.arange(len(flat)), self._scores(patches, _apart(patches, nearest)).argmax(dim=1)
        patch = self._project(flat[worst])
        return self._logit(functional.softplus(self._scores(patch, _apart(patch, nearest[worst]))), features)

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
            distances = self._fit_bank(samples, patches, abnormal, staged(progress, 0.2, 0.6))
            self._fit_threshold(distances[~abnormal].amax(dim=1))
            self.scorer = _Scorer()
            self.trust.zero_()
            self.ridge.zero_()
            self.offset.zero_()
            if abnormal.any():
                allowed = torch.stack([_allowed(sample) for sample in samples])
                photos = _Photos(patches, distances, allowed, abnormal, _views(samples))
                self._fit_defects(photos, staged(progress, 0.6, 1))
                self._fit_vote([samples[index] for index in _telling(self.scorer, photos)])

    def made_normal(self, features: Tensor) -> Tensor:
        """The features, with each patch replaced by the nearest one in the bank."""
        return self.originals[_closeness(self._project(features), self.bank).argmax(dim=-1)].float()

    def _scores(self, patches: Tensor, distances: Tensor) -> Tensor:
        distances = (distances - self.usual) / self.spread
        return self.trust * self.scorer(patches, distances).mean(dim=-1) + self.distance_weight * distances + self.shift

    def _logit(self, evidence: Tensor, features: Tensor) -> Tensor:
        worst = evidence + torch.log(1 - torch.exp(-evidence) + 1e-5)  # Undoes the softplus.
        return (worst + _pooled(features) @ self.ridge + self.offset) / (1 + self.trust * (TEMPERATURE - 1))

    def _project(self, features: Tensor) -> Tensor:
        return features @ self.axes - self.centre @ self.axes

    def _fit_projection(self, samples: Sequence[Example]) -> None:
        """Principal axes, half whitened: defects live in the weak ones, but so does noise."""
        stride = max(len(samples) // 24, 1)
        patches = torch.cat([_flat(sample, int(torch.randint(stride, ())), stride) for sample in samples])
        self.centre = patches.mean(dim=0)
        patches -= self.centre
        variances, axes = torch.linalg.eigh(patches.T @ patches / len(patches))
        spreads = variances[-DIMENSIONS:].clamp(min=1e-3).sqrt()
        self.axes = (axes[:, -DIMENSIONS:] / (spreads * spreads.mean()).sqrt()).contiguous()

    def _fit_bank(self, samples: Sequence[Example], patches: Tensor, abnormal: Tensor, progress: Progress) -> Tensor:
        """Fill the bank from normal photos, and give each patch's distance to it as if its family were new."""
        normal, families = torch.where(~abnormal)[0], _families(samples, [False])
        drawn = torch.randperm(len(normal) * patches.shape[1])[: 16 * BANK]
        photos, places = normal[drawn % len(normal)], drawn // len(normal)
        kept = _cover(patches[photos, places])
        photos, places = photos[kept], places[kept]
        self.bank, owners = patches[photos, places], families[photos]
        sources = zip(photos.tolist(), places.tolist(), strict=True)
        self.originals.copy_(torch.tensor(np.stack([_patches(samples[photo])[place] for photo, place in sources])))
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
        self.trust = photos.verdicts.sum() / (photos.verdicts.sum() + HALF_TRUST)
        self.distance_weight = (1 - self.trust) * self.distance_weight
        self.shift = (1 - self.trust) * self.shift

    def _fit_vote(self, samples: Sequence[Example]) -> None:
        """Its threshold ignores the verdicts' shares, which say more about the queue than about the parts."""
        abnormal = torch.tensor([sample.abnormal for sample in samples])
        pooled = torch.cat([_pooled(_flat(sample).view(1, *sample.pixels.shape)) for sample in samples])
        centre, variances = pooled.mean(dim=0), pooled.var(dim=0).view(len(SHARES), -1)
        # A floor, so that a channel that happens to be steady in a few photos does not take over.
        variances = variances + 0.1 * variances.mean(dim=1, keepdim=True) + 1e-6
        scale = (variances * variances.shape[1] * sum(SHARES) / torch.tensor(SHARES)[:, None]).sqrt().flatten()
        weights, bias, unseen = _ridge((pooled - centre) / scale, abnormal, _families(samples, [False, True]))
        good, bad = unseen[~abnormal].mean(), unseen[abnormal].mean()
        share = VOTE_WEIGHT * self.trust * ((bad - good) / CLEAR_GAP).clamp(0, 1)
        self.ridge = share * weights / scale
        self.offset = share * (bias - good.lerp(bad, THRESHOLD)) - centre @ self.ridge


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


def _telling(scorer: _Scorer, photos: _Photos) -> list[int]:
    """The photos that show their specimen's verdict: every view of a normal one, and the worst of an abnormal one."""

    def worst(view: int) -> float:
        return float(scorer(photos.patches[view], photos.distances[view]).mean(dim=-1).max())

    chosen = ([max(views, key=worst)] if views[1:] and photos.abnormal[views[0]] else views for views in photos.views)
    return [view for views in chosen for view in views]


def _pooled(features: Tensor) -> Tensor:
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


def _ridge(inputs: Tensor, abnormal: Tensor, families: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Ridge regression on to plus or minus 1: weights, bias, and each photo's vote had its family been left out."""
    inverse = torch.linalg.inv((inputs @ inputs.T).double() + 1 + RIDGE_PENALTY * torch.eye(len(inputs)))
    unseen = 2 * abnormal.double() - 1
    dual = inverse @ unseen
    for family in families.unique():
        own = torch.where(families == family)[0]
        unseen[own] -= torch.linalg.solve(inverse[own[:, None], own], dual[own])
    return dual.float() @ inputs, dual.sum().float(), unseen.float()


def _nearest_along(patches: Tensor, bank: Tensor) -> Tensor:
    """(batch, patches) places in the bank. Between the last photo's patch and its nearest, no other is nearer."""
    last = patches[-1]
    nearest = _closeness(last, bank).argmax(dim=-1)
    detour = (
        (patches - last).norm(dim=-1) + (patches - bank[nearest]).norm(dim=-1) - (last - bank[nearest]).norm(dim=-1)
    )
    places, astray = nearest.repeat(len(patches), 1), detour > 1e-2
    places[astray] = _closeness(patches[astray], bank).argmax(dim=-1)
    return places


def _apart(patches: Tensor, others: Tensor) -> Tensor:
    return (patches - others).square().sum(dim=-1).clamp(min=1e-4).sqrt()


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


def _families(samples: Sequence[Example], verdicts: Sequence[bool]) -> Tensor:
    """Each photo's family; or, if those of one of these verdicts are all of one family, each photo on its own."""
    if any(len({sample.family for sample in samples if sample.abnormal == verdict}) < 2 for verdict in verdicts):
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


def _patches(sample: Example) -> ModelInput:
    return sample.pixels.reshape(-1, sample.pixels.shape[-1])


def _flat(sample: Example, start: int = 0, stride: int = 1) -> Tensor:
    return torch.from_numpy(_patches(sample)[start::stride].astype(np.float32))
