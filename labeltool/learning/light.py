"""Learn from levels how the light, as the constant patches show it, moves a pad's colour.

With no reference photo the patches have no true colour, but photos of one level should still look alike. So each
pad's departure from its level's usual colour is regressed on the patches. Every level has an offset of its own, and so
the light gets no credit for a level that merely happened to be photographed in it. Colours are CIELAB.
"""

import torch
from torch import Tensor, nn

from labeltool.learning.colours import squared_distances
from labeltool.learning.propagation import folds_of

REACH = 30.0
"""Light moves colours this far apart in noticeably different ways."""
SHARED = 3.0
"""The size of what light does to all of a pad's colours, against what it does near one swatch."""
RIDGES = (1e9, 1e5, 1e4, 1e3, 1e2, 1e1)
"""Cross-validation picks one for each pad. The first, which wins a tie, leaves colours as they are."""
FREE = 1e5
"""Scales the levels' offsets, so that no ridge holds them back."""
ROUNDS = 4
STRAY = 5.0
"""A photo this far from its level's colour counts half: it may be badly cropped, or wrongly labelled."""
USUAL_SPREAD = 2.0
"""Patches may always vary by this much, however steady the light was in training."""
STRANGE = 6.0
"""Light is strange this many standard deviations beyond a typical training photo's."""


class Light(nn.Module):
    """Unfitted, it changes no colour and finds no light strange. Patches are (pads, N, 3 * patches) throughout."""

    swatches: Tensor
    usual: Tensor
    whiten: Tensor
    weights: Tensor

    def __init__(self, swatches: Tensor, patches: int) -> None:
        super().__init__()
        pads, levels, traits = *swatches.shape[:2], 3 * patches
        self.register_buffer("swatches", swatches.clone())
        self.register_buffer("usual", swatches.new_zeros(pads, 1, traits))
        self.register_buffer("whiten", swatches.new_zeros(pads, traits, traits))
        self.register_buffer("weights", swatches.new_zeros(pads, traits * (levels + 1), 3))

    def forward(self, colours: Tensor, patches: Tensor) -> Tensor:
        """The (pads, N, 3) colours as they would be in the usual light."""
        return colours - self._features(colours, patches) @ self.weights

    def undo(self, colours: Tensor, patches: Tensor) -> Tensor:
        """How colours of the usual light look beside these patches."""
        seen = colours
        for _ in range(32):
            seen = seen + (colours - self(seen, patches)) / 2
        return seen

    def strangeness(self, patches: Tensor) -> Tensor:
        """(pads, N), above 1 if the light is new or a patch is covered."""
        distance = (((patches - self.usual) @ self.whiten).square().sum(-1) + 1e-6).sqrt()
        return distance / (patches.shape[-1] ** 0.5 + STRANGE)

    def fit(self, colours: Tensor, patches: Tensor, levels: Tensor, families: Tensor) -> Tensor:
        """Levels are (pads, N), and -1 where none was set. Returns colours corrected without their family's labels."""
        self.usual.copy_(patches.mean(1, keepdim=True))
        centred, identity = patches - self.usual, torch.eye(patches.shape[-1])
        lower = torch.linalg.cholesky(centred.mT @ centred / patches.shape[1] + USUAL_SPREAD**2 * identity)
        self.whiten.copy_(lower.inverse().mT)
        corrected, folds = colours.clone(), folds_of(families)
        for pad, features in enumerate(self._features(colours, patches)):
            given, count = levels[pad] >= 0, features.shape[1]
            offsets = FREE * nn.functional.one_hot(levels[pad, given], self.swatches.shape[1])
            gaps = colours[pad, given] - self.swatches[pad, levels[pad, given]]
            *by_fold, weights = _regress(torch.cat([features[given], offsets], 1), gaps, folds[given], folds.unique())
            self.weights[pad] = weights[:count]
            for fold, others in enumerate(by_fold):
                corrected[pad, folds == fold] -= features[folds == fold] @ others[:count]
        return corrected

    def _features(self, colours: Tensor, patches: Tensor) -> Tensor:
        near = torch.softmax(-squared_distances(colours, self.swatches) / (2 * REACH**2), -1)
        near = torch.cat([near, near[..., :1] * 0 + SHARED], -1)
        return ((patches - self.usual).unsqueeze(-1) * near.unsqueeze(-2)).flatten(2)


def _regress(features: Tensor, gaps: Tensor, folds: Tensor, names: Tensor) -> Tensor:
    """Robust ridge regression: (folds + 1, features, 3) weights, without each fold in turn and then from all."""
    ridges = torch.tensor(RIDGES).reshape(-1, 1, 1, 1) * torch.eye(features.shape[1])
    members, trust = folds == names.unsqueeze(1), torch.ones_like(gaps[:, :1])
    for _ in range(ROUNDS):
        sums = torch.stack([(trust * features)[own].T @ torch.cat([features[own], gaps[own]], 1) for own in members])
        sums = torch.cat([sums.sum(0) - sums, sums.sum(0, keepdim=True)])
        weights = torch.linalg.solve(sums[..., :-3] + ridges, sums[..., -3:].expand(len(RIDGES), -1, -1, -1))
        misses = gaps.new_empty(len(RIDGES), len(gaps))
        for fold, own in enumerate(members):
            misses[:, own] = ((gaps[own] - features[own] @ weights[:, fold]) / STRAY).square().sum(-1)
        best = misses.log1p().sum(1).argmin()
        trust = 1 / (1 + misses[best].unsqueeze(1))
    return weights[best]
