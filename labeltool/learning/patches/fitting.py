"""Fit the patch model's head to labelled photos' features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from labeltool.errors import LabeltoolError
from labeltool.learning.families import specimens_of, without_crowds
from labeltool.learning.patches.bank import BANK, DIMENSIONS, cover
from labeltool.learning.patches.head import PatchHead
from labeltool.learning.patches.scorer import Labels, Scorer, deal, telling_photos, train_scorer
from labeltool.learning.patches.shortlist import Search, in_chunks
from labeltool.learning.patches.vote import fit_vote, pool
from labeltool.records import Example, ModelInput, Progress, staged

FALSE_ALARMS = 0.1
"""With no bad photos, the share of good ones that the threshold gives up."""
HALF_TRUST = 1.0
"""The number of bad photos at which what was learned from them counts as much as distance alone."""
DOUBT, DOUBTED_WEIGHT = 4.0, 0.1
"""A label counts for this little in the vote if its held-out logit is this far on the other side."""
PHOTOS_AT_ONCE = 2

Samples = Sequence[Example]


@torch.no_grad()
def fit_head(head: PatchHead, samples: Samples, *, seed: int, progress: Progress) -> Tensor:
    """Replace all its state with what these photos teach. At least two must be normal; none need be abnormal.

    Gives each photo's logit had its family been left out, or NaN if too little would be left.
    """
    samples, crowded = without_crowds(samples)
    abnormal = _abnormal(samples)
    if (~abnormal).sum() < 2:
        raise LabeltoolError("Training needs at least two normal parts to compare with. Label about twenty.")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        _fit_projection(head, samples)
        patches, pooled = _read(head, samples, staged(progress, 0.1, 0.5))
        progress(0.5, "Comparing with the normal parts")
        search = _fit_bank(head, samples, patches)
        unseen = _fit_threshold(head, search.farthest.distances.amax(dim=1), abnormal)
        if abnormal.any():
            unseen = _fit_defects(head, samples, search, pooled, staged(progress, 0.7, 1))
    unseen[crowded] = torch.nan
    return unseen if _splits(samples, set(abnormal.tolist())) else unseen.fill_(torch.nan)


def _fit_projection(head: PatchHead, samples: Samples) -> None:
    """Principal axes, half whitened: defects live in the weak ones, but so does noise."""
    stride = max(len(samples) // 24, 1)
    patches = _floats([_patches(sample)[int(torch.randint(stride, ())) :: stride] for sample in samples])
    head.centre = patches.mean(dim=0)
    patches -= head.centre
    variances, axes = torch.linalg.eigh(patches.T @ patches / len(patches))
    spreads = variances[-DIMENSIONS:].clamp(min=1e-3).sqrt()
    head.axes = (axes[:, -DIMENSIONS:] / (spreads * spreads.mean()).sqrt()).contiguous()


def _read(head: PatchHead, samples: Samples, progress: Progress) -> tuple[Tensor, Tensor]:
    """The one pass over whole features: each photo's projected patches, and its pooled features."""
    patches = torch.empty(len(samples), len(_patches(samples[0])), DIMENSIONS)
    pooled = torch.empty(len(samples), len(head.ridge))
    for start in range(0, len(samples), PHOTOS_AT_ONCE):
        progress(start / len(samples), "Learning what is usual")
        chunk = slice(start, start + PHOTOS_AT_ONCE)
        features = _floats([sample.pixels[None] for sample in samples[chunk]])
        pooled[chunk], patches[chunk] = pool(features), head.project(features.flatten(1, 2))
    return patches, pooled


def _fit_bank(head: PatchHead, samples: Samples, patches: Tensor) -> Search:
    """Fill it from the normal photos."""
    normal, families = torch.where(~_abnormal(samples))[0], _families(samples, {False})
    drawn = torch.randperm(len(normal) * patches.shape[1])[: 16 * BANK]
    photos, places = normal[drawn % len(normal)], drawn // len(normal)
    kept = cover(patches[photos, places])
    photos, places = photos[kept], places[kept]
    head.bank = patches[photos, places]
    sources = zip(photos.tolist(), places.tolist(), strict=True)
    head.originals.copy_(_floats([_patches(samples[photo])[None, place] for photo, place in sources]))
    allowed = torch.stack([_allowed(sample) for sample in samples])
    search = Search(patches, allowed, normal, head.bank, own=families[:, None] == families[photos])
    head.usual, head.spread = search.usual, search.spread
    return search


def _fit_threshold(head: PatchHead, worst: Tensor, abnormal: Tensor) -> Tensor:
    """Score by distance alone, with logit 0 near the top of the normal photos' worst distances. Gives the logits."""
    threshold = worst[~abnormal].quantile(1 - FALSE_ALARMS).clamp(min=0.3)
    head.distance_weight, head.shift = 3 / threshold, torch.tensor(-3.0)  # The median normal photo scores 0.05.
    head.scorer = Scorer()
    for untaught in (head.trust, head.ridge, head.offset):
        untaught.zero_()
    return head.distance_weight * worst + head.shift


def _fit_defects(head: PatchHead, samples: Samples, search: Search, pooled: Tensor, progress: Progress) -> Tensor:
    """Learn what defects look like. A few show only some kinds, so distance keeps a share of the score.

    Gives the logits with each photo's worst patch judged by the member that never learned from it.
    """
    labels = Labels(_abnormal(samples), _folds(samples), _views(samples))
    patches, distances, _ = train_scorer(head.scorer, labels, search, progress)
    bad = labels.abnormal[labels.views[:, 0]].sum()
    head.trust = bad / (bad + HALF_TRUST)
    head.distance_weight, head.shift = (1 - head.trust) * head.distance_weight, (1 - head.trust) * head.shift
    scores = in_chunks(head.scorer, patches, distances)
    worst = head.blend(scores[torch.arange(len(samples)), :, labels.folds], distances).amax(dim=1)
    return _fit_vote(head, samples, pooled, telling_photos(scores, labels).float(), worst)


def _fit_vote(head: PatchHead, samples: Samples, pooled: Tensor, taught: Tensor, worst: Tensor) -> Tensor:
    """Gives the held-out logits. Ridge regression follows every label, so those that they contradict then count less.

    The logits are those from before that: afterwards they would flatter the model.
    """
    abnormal, families = _abnormal(samples), _families(samples, {False, True})
    vote = fit_vote(pooled, abnormal, families, taught)
    unseen = head.tempered(worst + head.trust * vote.unseen)
    doubted = torch.where(abnormal, -unseen, unseen) > DOUBT
    if doubted.any():
        vote = fit_vote(pooled, abnormal, families, torch.where(doubted, DOUBTED_WEIGHT * taught, taught))
    head.ridge, head.offset = head.trust * vote.weights, head.trust * vote.bias
    return unseen


def _splits(samples: Samples, verdicts: set[bool]) -> bool:
    """Whether any family can be left out without losing one of these verdicts."""
    return all(len({sample.family for sample in samples if sample.abnormal == verdict}) > 1 for verdict in verdicts)


def _families(samples: Samples, verdicts: set[bool]) -> Tensor:
    """Each photo's family; or, if those of one of these verdicts are all of one family, each photo on its own."""
    if not _splits(samples, verdicts):
        return torch.arange(len(samples))
    return torch.tensor([sample.family for sample in samples])


def _folds(samples: Samples) -> Tensor:
    if not _splits(samples, {False, True}):
        return torch.full((len(samples),), -1)
    return deal(torch.tensor([sample.family for sample in samples]), _abnormal(samples))


def _views(samples: Samples) -> Tensor:
    by_specimen: dict[int, list[int]] = {}
    for index, specimen in enumerate(specimens_of(samples)):
        by_specimen.setdefault(specimen, []).append(index)
    return pad_sequence([torch.tensor(views) for views in by_specimen.values()], batch_first=True, padding_value=-1)


def _abnormal(samples: Samples) -> Tensor:
    return torch.tensor([sample.abnormal for sample in samples], dtype=torch.bool)


def _allowed(sample: Example) -> Tensor:
    """The patches that may take the blame."""
    if sample.abnormal and sample.marked is not None and sample.marked.any():
        return torch.tensor(sample.marked).flatten()
    return torch.ones(len(_patches(sample)), dtype=torch.bool)


def _patches(sample: Example) -> ModelInput:
    return sample.pixels.reshape(-1, sample.pixels.shape[-1])


def _floats(features: Sequence[ModelInput]) -> Tensor:
    return torch.from_numpy(np.concatenate(features, dtype=np.float32))
