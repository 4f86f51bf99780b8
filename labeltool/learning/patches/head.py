"""The trainable part of the patch model: patch features in, the logit of abnormal out."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from labeltool.learning.patches.bank import BANK, DIMENSIONS, apart, closeness_to, distances_to, nearest_along
from labeltool.learning.patches.scorer import Scorer
from labeltool.learning.patches.vote import SHARES, pool

TEMPERATURE = 2.0
"""The worst patch and the vote mostly tell of the same defect, so their sum is surer than it should be."""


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
        patches = self.project(features.flatten(1, 2))
        scores = self._scores(patches, distances_to(patches, self.bank))
        evidence = self.evidence(scores.unflatten(1, (1, *features.shape[1:3])))
        return self._logit(evidence.amax(dim=(1, 2, 3)), features)

    def along_path(self, features: Tensor) -> Tensor:
        """The same logits as `forward`, and far quicker for steps from `made_normal`'s features to the last photo's."""
        flat = features.flatten(1, 2)
        with torch.no_grad():
            patches = self.project(flat)
            nearest = self.bank[nearest_along(patches, self.bank)]
            worst = torch.arange(len(flat)), self._scores(patches, apart(patches, nearest)).argmax(dim=1)
        patch = self.project(flat[worst])
        return self._logit(functional.softplus(self._scores(patch, apart(patch, nearest[worst]))), features)

    def made_normal(self, features: Tensor) -> Tensor:
        """The features, with each patch replaced by the nearest one in the bank."""
        return self.originals[closeness_to(self.project(features), self.bank).argmax(dim=-1)].float()

    def _scores(self, patches: Tensor, distances: Tensor) -> Tensor:
        distances = (distances - self.usual) / self.spread
        return self.blend(self.scorer(patches, distances).mean(dim=-1), distances)

    def blend(self, learned: Tensor, distances: Tensor) -> Tensor:
        return self.trust * learned + self.distance_weight * distances + self.shift

    def _logit(self, evidence: Tensor, features: Tensor) -> Tensor:
        worst = evidence + torch.log(1 - torch.exp(-evidence) + 1e-5)  # Undoes the softplus.
        return self.tempered(worst + pool(features) @ self.ridge + self.offset)

    def tempered(self, total: Tensor) -> Tensor:
        return total / (1 + self.trust * (TEMPERATURE - 1))

    def project(self, features: Tensor) -> Tensor:
        return features @ self.axes - self.centre @ self.axes
