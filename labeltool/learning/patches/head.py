"""The trainable part of the patch model: patch features in, the logit of abnormal out."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from labeltool.errors import LabeltoolError
from labeltool.learning.patches.bank import BANK, DIMENSIONS, apart, closeness_to, cover, distances_to, nearest_along
from labeltool.learning.patches.scorer import Photos, Scorer, deal, telling_photos, train_scorer
from labeltool.learning.patches.vote import SHARES, fit_ridge, pool
from labeltool.records import Example, ModelInput, Progress, staged

VOTE_WEIGHT = 16.0
"""Of the whole photo's vote, which aims at plus or minus 1, against the worst patch's score."""
CLEAR_GAP = 0.5
"""The vote has its full weight once the verdicts' mean votes lie this far apart on families it has not seen."""
THRESHOLD = 0.4
"""Of the way from the mean normal vote to the mean abnormal one: a missed defect is worse than a false alarm."""
TEMPERATURE = 2.0
"""The worst patch and the vote mostly tell of the same defect, so their sum is surer than it should be."""
FALSE_ALARMS = 0.1
"""With no bad photos, the share of good ones that the threshold gives up."""
HALF_TRUST = 1.0
"""The number of bad photos at which what was learned from them counts as much as distance alone."""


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
        self.scorer = Scorer()
        self.evidence = nn.Softplus()  # Grad-CAM attaches here: (batch, 1, rows, columns).

    def forward(self, features: Tensor) -> Tensor:
        patches = self._project(features.flatten(1, 2))
        scores = self._scores(patches, distances_to(patches, self.bank))
        evidence = self.evidence(scores.unflatten(1, (1, *features.shape[1:3])))
        return self._logit(evidence.amax(dim=(1, 2, 3)), features)

    def along_path(self, features: Tensor) -> Tensor:
        """The same logits as `forward`, and far quicker for steps from `made_normal`'s features to the last photo's."""
        flat = features.flatten(1, 2)
        with torch.no_grad():
            patches = self._project(flat)
            nearest = self.bank[nearest_along(patches, self.bank)]
            worst = torch.arange(len(flat)), self._scores(patches, apart(patches, nearest)).argmax(dim=1)
        patch = self._project(flat[worst])
        return self._logit(functional.softplus(self._scores(patch, apart(patch, nearest[worst]))), features)

    @torch.no_grad()
    def fit(self, samples: Sequence[Example], *, seed: int, progress: Progress) -> Tensor:
        """Replace all state with what these photos teach. At least two must be normal; none need be abnormal.

        Gives each photo's logit had its family been left out, or NaN if one family holds all of a verdict.
        """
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
            self.scorer = Scorer()
            self.trust.zero_()
            self.ridge.zero_()
            self.offset.zero_()
            worst = self.distance_weight * distances.amax(dim=1) + self.shift
            if abnormal.any():
                allowed = torch.stack([_allowed(sample) for sample in samples])
                photos = Photos(patches, distances, allowed, abnormal, _views(samples), _folds(samples, abnormal))
                self._fit_defects(photos, staged(progress, 0.6, 1))
                worst = self._worst_unseen(photos) + self._fit_vote(samples, telling_photos(self.scorer, photos))
        return self._tempered(worst) if _splits(samples, abnormal.unique().tolist()) else worst.fill_(torch.nan)

    def made_normal(self, features: Tensor) -> Tensor:
        """The features, with each patch replaced by the nearest one in the bank."""
        return self.originals[closeness_to(self._project(features), self.bank).argmax(dim=-1)].float()

    def _scores(self, patches: Tensor, distances: Tensor) -> Tensor:
        distances = (distances - self.usual) / self.spread
        return self.trust * self.scorer(patches, distances).mean(dim=-1) + self.distance_weight * distances + self.shift

    def _logit(self, evidence: Tensor, features: Tensor) -> Tensor:
        worst = evidence + torch.log(1 - torch.exp(-evidence) + 1e-5)  # Undoes the softplus.
        return self._tempered(worst + pool(features) @ self.ridge + self.offset)

    def _tempered(self, total: Tensor) -> Tensor:
        return total / (1 + self.trust * (TEMPERATURE - 1))

    def _worst_unseen(self, photos: Photos) -> Tensor:
        """Each photo's worst patch, by the member that never learned from it."""
        scores = (
            self.trust * self.scorer(patches, distances)[:, fold] + self.distance_weight * distances
            for patches, distances, fold in zip(photos.patches, photos.distances, photos.folds, strict=True)
        )
        return torch.stack([score.max() for score in scores]) + self.shift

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
        kept = cover(patches[photos, places])
        photos, places = photos[kept], places[kept]
        self.bank, owners = patches[photos, places], families[photos]
        sources = zip(photos.tolist(), places.tolist(), strict=True)
        self.originals.copy_(torch.tensor(np.stack([_patches(samples[photo])[place] for photo, place in sources])))
        distances = torch.empty(patches.shape[:2])
        for index, family in enumerate(families):
            progress(index / len(families), "Comparing with the normal parts")
            distances[index] = distances_to(patches[index], self.bank[owners != family])
        self.usual = distances[normal].amax(dim=1).median()
        self.spread = distances[normal].std().clamp(min=1e-2)
        return (distances - self.usual) / self.spread

    def _fit_threshold(self, worst: Tensor) -> None:
        """Score by distance alone, with logit 0 near the top of the normal photos' worst distances."""
        threshold = worst.quantile(1 - FALSE_ALARMS).clamp(min=0.3)
        self.distance_weight = 3 / threshold  # The median normal photo scores 0.05.
        self.shift = torch.tensor(-3.0)

    def _fit_defects(self, photos: Photos, progress: Progress) -> None:
        """Learn what defects look like. A few show only some kinds, so distance keeps a share of the score."""
        train_scorer(self.scorer, photos, progress)
        self.trust = photos.verdicts.sum() / (photos.verdicts.sum() + HALF_TRUST)
        self.distance_weight = (1 - self.trust) * self.distance_weight
        self.shift = (1 - self.trust) * self.shift

    def _fit_vote(self, samples: Sequence[Example], telling: list[int]) -> Tensor:
        """Gives each photo's vote had its family been left out.

        The threshold ignores the verdicts' shares, which say more about the queue than about the parts.
        """
        taught = torch.isin(torch.arange(len(samples)), torch.tensor(telling))
        abnormal = torch.tensor([sample.abnormal for sample in samples])
        pooled = torch.cat([pool(_flat(sample).view(1, *sample.pixels.shape)) for sample in samples])
        centre, variances = pooled.mean(dim=0), pooled.var(dim=0).view(len(SHARES), -1)
        # A floor, so that a channel that happens to be steady in a few photos does not take over.
        variances = variances + 0.1 * variances.mean(dim=1, keepdim=True) + 1e-6
        scale = (variances * variances.shape[1] * sum(SHARES) / torch.tensor(SHARES)[:, None]).sqrt().flatten()
        weights, bias, unseen = fit_ridge(
            (pooled - centre) / scale, abnormal, _families(samples, [False, True]), taught
        )
        good, bad = unseen[~abnormal].mean(), unseen[abnormal & taught].mean()
        share = VOTE_WEIGHT * self.trust * ((bad - good) / CLEAR_GAP).clamp(0, 1)
        self.ridge = share * weights / scale
        self.offset = share * (bias - good.lerp(bad, THRESHOLD)) - centre @ self.ridge
        return share * (unseen - good.lerp(bad, THRESHOLD))


def _splits(samples: Sequence[Example], verdicts: Sequence[bool]) -> bool:
    """Whether any family can be left out without losing one of these verdicts."""
    return all(len({sample.family for sample in samples if sample.abnormal == verdict}) > 1 for verdict in verdicts)


def _folds(samples: Sequence[Example], abnormal: Tensor) -> Tensor:
    if not _splits(samples, [False, True]):
        return torch.full(abnormal.shape, -1)
    return deal(torch.tensor([sample.family for sample in samples]), abnormal)


def _families(samples: Sequence[Example], verdicts: Sequence[bool]) -> Tensor:
    """Each photo's family; or, if those of one of these verdicts are all of one family, each photo on its own."""
    if not _splits(samples, verdicts):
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
