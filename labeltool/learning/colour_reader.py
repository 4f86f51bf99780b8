"""The colour reader, for photos with no chart: it learns which colours, in about which places, mean abnormal.

Each cell of a photo is scored by its likeness to typical cells of the training photos, and one abnormal cell is enough.
So a pad may wander, and may be abnormal on either side of normal.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated

import torch
from pydantic import Field, JsonValue, PositiveInt
from torch import Tensor, nn

from labeltool.errors import LabeltoolError
from labeltool.learning.cells import ROUGHNESS, TRAITS, VIEWS, Cells
from labeltool.learning.colours import spread_out, squared_distances
from labeltool.learning.families import without_crowds
from labeltool.learning.instances import FOLDS, Bags, learn
from labeltool.learning.network import any_abnormal, batches
from labeltool.learning.normals import KeepsNormals
from labeltool.learning.novelty import SAMPLE, Novelty
from labeltool.profiles import Profile, Section
from labeltool.recipes import Choices
from labeltool.records import Example, Progress

PROTOTYPES = 64
"""Typical cells, for each view."""
FLAT = 1.5
"""A cell this much rougher than the smoothest quarter straddles an edge, and is too changeable to be a prototype."""
NORMALS = 12
"""Normal photos kept as baselines."""


class Settings(Section):
    """`models/colour-reader.toml` says what each means."""

    reaches: Choices
    sizes: Choices
    steps: PositiveInt
    wrong_labels: Annotated[float, Field(gt=0, lt=0.5)]


class Evidence(nn.Module):
    """Lays a photo's evidence, minus the log of its chance of being normal, on its cells by their shares in it."""

    def __init__(self, grid: tuple[int, int]) -> None:
        super().__init__()
        self.grid = grid

    def forward(self, logit: Tensor, shares: Tensor) -> Tensor:
        return (nn.functional.softplus(logit).unsqueeze(1) * shares).unflatten(1, (1, *self.grid))


class ColourReader(KeepsNormals):
    """Unfitted, it gives every photo a score of one half."""

    evidence_name = "each cell's evidence of being abnormal"

    reaches: Tensor
    prototypes: Tensor
    weights: Tensor
    bias: Tensor
    mix: Tensor

    def __init__(self, settings: Mapping[str, JsonValue], profile: Profile, shape: tuple[int, int]) -> None:
        super().__init__(NORMALS, shape)
        self.settings = Settings.model_validate(settings)
        scorers = FOLDS * len(self.settings.sizes)
        self.cells = Cells(shape)
        self.evidence = Evidence(self.cells.grid)
        self.odd_cell = Novelty(512, TRAITS, least=8.0)
        layout = self.cells.layout(self.cells(torch.zeros(1, 3, *shape)))
        self.odd_layout = Novelty(64, layout.shape[-1], least=4.0)
        self.register_buffer("reaches", torch.tensor(self.settings.reaches).reshape(-1, 1))
        self.register_buffer("prototypes", torch.zeros(VIEWS, PROTOTYPES, TRAITS).double())
        self.register_buffer("weights", torch.zeros(VIEWS * len(self.reaches) * PROTOTYPES, scorers))
        self.register_buffer("bias", torch.zeros(scorers))
        self.register_buffer("mix", torch.zeros(scorers))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        cells = self.cells(pixels)
        odd = [novelty(points, slack) for novelty, points, slack in self._oddities(cells)]
        return {"logit": self._logit(cells), "strangeness": torch.maximum(*odd).float()}

    def logit(self, pixels: Tensor) -> Tensor:
        return self._logit(self.cells(pixels))

    @torch.no_grad()
    def fit(self, examples: Sequence[Example], *, seed: int, progress: Progress) -> None:
        abnormal = torch.tensor([example.abnormal for example in examples], dtype=torch.bool)
        if abnormal.all() or not abnormal.any():
            raise LabeltoolError(
                "With no chart, training needs both normal and abnormal photos, and it has "
                f"{(~abnormal).sum()} normal and {abnormal.sum()} abnormal. Label some of each."
            )
        progress(0, "Looking at the photos")
        generator = torch.Generator().manual_seed(seed)
        cells = torch.cat([self.cells(batch) for batch in batches(examples)])
        examples, crowded = without_crowds(examples)
        families = torch.tensor([example.family for example in examples])
        self._choose_prototypes(cells, generator)
        for novelty, points, slack in self._oddities(cells):
            novelty.fit(points, slack, families, generator)

        def features(photos: Tensor) -> Tensor:
            return torch.cat([self._features(batch) for batch in cells[photos].split(8)])

        bags = Bags(features, abnormal, families, self.settings.wrong_labels)
        sizes, steps = self.settings.sizes, self.settings.steps
        scorers, mix, unseen = learn(bags, sizes, steps, generator, lambda done: progress(done, "Learning the colours"))
        unseen[crowded] = torch.nan
        self.held_out = any_abnormal(nn.functional.softplus(unseen.double())).float().numpy()
        self.weights.copy_(scorers.weights)
        self.bias.copy_(scorers.bias)
        self.mix.copy_(mix)
        self._choose_normals(examples, cells, abnormal)

    def _logit(self, cells: Tensor) -> Tensor:
        scores = self._features(cells) @ self.weights + self.bias
        evidence = self.evidence(scores.logsumexp(1) @ self.mix, (scores @ self.mix).softmax(1))
        return any_abnormal(evidence.double().sum((1, 2, 3))).float()

    def _features(self, cells: Tensor) -> Tensor:
        """(N, cells, features): likeness to each prototype at each reach. The floor avoids slow subnormal numbers."""
        gaps = squared_distances(cells, self.prototypes).float().transpose(1, 2).unsqueeze(3)
        return (gaps * (-0.5 / self.reaches.square())).clamp(min=-20).exp().flatten(2)

    def _oddities(self, cells: Tensor) -> list[tuple[Novelty, Tensor, Tensor]]:
        """A cell may be new, or the photo may lack something. Cells on an edge vary most, and so get most slack."""
        layout = self.cells.layout(cells)
        return [
            (self.odd_cell, cells[:, 0], (cells[:, 0, :, ROUGHNESS] / 4).clamp(min=1)),
            (self.odd_layout, layout, torch.ones_like(layout[..., 0])),
        ]

    def _choose_prototypes(self, cells: Tensor, generator: torch.Generator) -> None:
        """Spread out so that rare colours have one, then moved a few steps of k-means in from the fringes."""
        pool = cells.transpose(0, 1).flatten(1, 2)
        pool = pool[:, torch.randperm(pool.shape[1], generator=generator)[:SAMPLE]]
        rough = pool[0, :, ROUGHNESS]
        for prototypes, flat in zip(self.prototypes, pool[:, rough <= rough.quantile(0.25) + FLAT], strict=True):
            prototypes.copy_(flat[spread_out(flat, PROTOTYPES)])
            for _ in range(3):
                nearest = squared_distances(flat, prototypes).argmin(1, keepdim=True)
                prototypes.scatter_reduce_(0, nearest.expand_as(flat), flat, "mean")

    def _choose_normals(self, examples: Sequence[Example], cells: Tensor, abnormal: Tensor) -> None:
        """From the half that scores lowest: a mislabelled photo as a baseline would hide the evidence in its like."""
        normal = (~abnormal).nonzero().flatten()
        logits = torch.cat([self._logit(batch) for batch in cells[normal].split(8)])
        normal = normal[logits <= logits.median()]
        self.keep_normals([examples[index] for index in normal], self.cells.layout(cells[normal]).squeeze(1))
