"""The colour reader, for photos with no chart: it learns which colours, in about which places, mean abnormal.

A photo is cut into cells. Each cell is scored by its likeness to typical cells of the training photos, and the highest
scores decide. So a pad may wander, and may be abnormal on either side of normal.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated

import torch
from pydantic import Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from labeltool.errors import LabeltoolError
from labeltool.learning.colours import spread_out, squared_distances, to_lab
from labeltool.learning.network import Network, batches, to_tensor
from labeltool.profiles import Profile, Section
from labeltool.records import Example, Progress

CELLS = 256
PROTOTYPES = 128
FOLDS = 5
BATCH = 32
BANK = 512
NORMALS = 8
PLACE = 60.0
ROUGH = 1.0
REACHES = (10.0, 25.0)


class Settings(Section):
    """`models/colour-reader.toml` says what each means."""

    steps: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    wrong_labels: Annotated[float, Field(gt=0, lt=0.5)]


class ColourReader(Network):
    evidence_name = "each cell's evidence of abnormal"
    baseline_name = "the most similar normal photo"

    prototypes: Tensor
    weights: Tensor
    bias: Tensor
    bank: Tensor
    limit: Tensor
    normals: Tensor

    def __init__(self, settings: Mapping[str, JsonValue], profile: Profile, shape: tuple[int, int]) -> None:
        super().__init__()
        self.settings = Settings.model_validate(settings)
        sides = [side for side in range(1, min(shape) + 1) if math.gcd(*shape) % side == 0]
        self.side = min(sides, key=lambda side: abs(math.log(math.prod(shape) / side**2 / CELLS)))
        self.grid = (shape[0] // self.side, shape[1] // self.side)
        self.evidence = nn.Identity()
        self.register_buffer("prototypes", torch.zeros(PROTOTYPES, 6))
        self.register_buffer("weights", torch.zeros(PROTOTYPES * len(REACHES), FOLDS))
        self.register_buffer("bias", torch.zeros(FOLDS))
        self.register_buffer("bank", torch.zeros(BANK, 6))
        self.register_buffer("limit", torch.ones(1))
        self.register_buffer("normals", torch.zeros(NORMALS, 3, *shape))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        cells = self._cells(pixels)
        scores = (self._features(cells) @ self.weights + self.bias).mean(-1)
        evidence = self.evidence(scores.exp().unflatten(1, self.grid).unsqueeze(1))
        gaps = squared_distances(cells, self.bank).amin(-1).amax(-1, keepdim=True).sqrt()
        return {"logit": evidence.mean((1, 2, 3)).log(), "strangeness": gaps / self.limit}

    def fit(self, examples: Sequence[Example], *, seed: int, progress: Progress) -> None:
        if len({example.abnormal for example in examples}) < 2:
            raise LabeltoolError("With no chart, training needs both normal and abnormal photos. Label some of each.")
        generator = torch.Generator().manual_seed(seed)
        cells = torch.cat([self._cells(batch) for batch in batches(examples)])
        abnormal = torch.tensor([example.abnormal for example in examples]).float()
        pool = cells.flatten(0, 1)
        pool = pool[torch.randperm(len(pool), generator=generator)[:20000]]
        self.bank.copy_(pool[spread_out(pool, BANK)])
        self.limit.copy_(1.5 * squared_distances(pool, self.bank).amin(-1).max().sqrt().clamp(min=10))
        flat = pool[pool[:, 3] <= pool[:, 3].quantile(0.7)]
        self.prototypes.copy_(flat[spread_out(flat, PROTOTYPES)])
        normals = [example for example in examples if not example.abnormal]
        self.normals.copy_(to_tensor(normals[0].pixels[None]))
        weights, bias = torch.zeros_like(self.weights).requires_grad_(), torch.zeros_like(self.bias).requires_grad_()
        optimiser = torch.optim.Adam([weights, bias], self.settings.learning_rate)
        for step in range(self.settings.steps):
            progress(step / self.settings.steps, "Learning colours")
            batch = torch.randint(len(cells), (BATCH,), generator=generator)
            logits = (self._features(cells[batch]) @ weights + bias).logsumexp(1) - math.log(cells.shape[1])
            loss = nn.functional.binary_cross_entropy_with_logits(logits, abnormal[batch, None].expand_as(logits))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        self.weights.copy_(weights.detach())
        self.bias.copy_(bias.detach())

    def baseline(self, pixels: Tensor) -> Tensor:
        return self.normals[(self.normals - pixels).square().sum((1, 2, 3)).argmin()].unsqueeze(0)

    def _cells(self, pixels: Tensor) -> Tensor:
        mean = nn.functional.avg_pool2d(pixels, self.side)
        rough = ((nn.functional.avg_pool2d(pixels.square(), self.side) - mean.square()).mean(1) + 1e-4).sqrt()
        rows, columns = torch.meshgrid(*(torch.arange(count) / min(self.grid) for count in self.grid), indexing="ij")
        extra = torch.stack([100 * ROUGH * rough, *(PLACE * axis.expand_as(rough) for axis in (rows, columns))], -1)
        return torch.cat([to_lab(mean.permute(0, 2, 3, 1)), extra], -1).flatten(1, 2)

    def _features(self, cells: Tensor) -> Tensor:
        gaps = squared_distances(cells, self.prototypes)
        return torch.cat([(gaps * (-0.5 / reach**2)).clamp(min=-20).exp() for reach in REACHES], -1)
