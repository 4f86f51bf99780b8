"""The pad reader: place each pad's colour on its row of the chart, and let labels correct the placing."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import torch
from pydantic import Field, JsonValue, PositiveFloat
from torch import Tensor, nn

from labeltool.errors import LabeltoolError
from labeltool.learning.chart import FAR, Chart, normal_runs, span
from labeltool.learning.colours import spread_out, squared_distances, to_lab
from labeltool.learning.correction import Correction
from labeltool.learning.network import Network, batches
from labeltool.learning.propagation import Labels
from labeltool.profiles import Pad, Profile, Section
from labeltool.records import Example, Progress

CELLS = 8
"""Along each side of a pad's tile."""
SPECK = 8.0
"""A cell this far from its pad's colour, in CIELAB units, counts a quarter as much as one that matches."""
KNOWN = 64
"""Labelled colours kept for each pad, to tell what is strange."""
LOGISTIC = 1.702
"""Scales a logistic curve to match the normal one. Its heavier tails keep far-off readings from seeming certain."""
LEAST_CHANCE = 2**-13
"""No reading is certain. A power of two survives export, which rounds constants to single precision."""

Choices = Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]


class Settings(Section):
    """`models/pad-reader.toml` says what each means."""

    reaches: Choices
    sizes: Choices
    noises: Choices
    wrong_labels: Annotated[float, Field(gt=0, lt=0.5)]
    off_chart: PositiveFloat


class Evidence(nn.Module):
    """Lays each pad's evidence, minus the log of its chance of being normal, on the cells that gave it its colour."""

    def forward(self, chance: Tensor, shares: Tensor) -> Tensor:
        cells = (-(1 - chance).log().unsqueeze(-1) * shares).unflatten(-1, (CELLS, CELLS))
        return cells.permute(1, 2, 0, 3).flatten(2).unsqueeze(1)


class PadReader(Network):
    """It works in double precision, with pads along the first axis, and so agrees closely with its ONNX graph."""

    evidence_name = "each pad's evidence of being out of range"
    baseline_name = "the chart's normal colours"

    known: Tensor
    off_chart: Tensor

    def __init__(self, settings: Mapping[str, JsonValue], profile: Profile, shape: tuple[int, int]) -> None:
        super().__init__()
        if not profile.has_chart:
            raise LabeltoolError("The pad reader needs a chart. Give each pad its levels, or use colour-reader.")
        if shape[0] % CELLS or shape[1] != shape[0] * len(profile.pads):
            raise ValueError(f"Pictures of {shape} are not {len(profile.pads)} square tiles side by side.")
        self.settings = Settings.model_validate(settings)
        self.pads = profile.pads
        self.chart = Chart(self.pads)
        self.correction = Correction(len(self.pads), self.settings.reaches, self.settings.sizes, self.settings.noises)
        self.evidence = Evidence()
        self.register_buffer("known", self.chart.swatches[:, :1].repeat(1, KNOWN, 1))
        self.register_buffer("off_chart", torch.tensor([self.settings.off_chart]).double())

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        colours, shares = pad_colours(pixels)
        position, chance, distance = self._read(colours)
        evidence = self.evidence(chance, shares).sum((1, 2, 3))
        nearest = (squared_distances(colours, self.known).amin(-1) + 1e-6).sqrt()
        outputs = {
            "logit": evidence + (1 - torch.exp(-evidence)).log(),
            "position": position.T,
            "pad_logit": (chance / (1 - chance)).log().T,
            "strangeness": (torch.minimum(distance, nearest) / self.off_chart).T,
        }
        return {name: output.float() for name, output in outputs.items()}

    @torch.no_grad()
    def fit(self, examples: Sequence[Example], *, seed: int, progress: Progress) -> None:
        """Nothing here is random, so the seed is not used."""
        if not examples:
            return
        colours = torch.cat([pad_colours(batch)[0] for batch in batches(examples)], 1)
        abnormal = torch.tensor([example.abnormal for example in examples])
        levels = colours.new_tensor([[[_level_span(pad, example)] for example in examples] for pad in self.pads])
        labels = Labels(abnormal, self.chart.normal.unsqueeze(1), levels, self.settings.wrong_labels)
        self.correction.fit(colours, self.chart(colours), labels, progress)
        self._remember(colours, abnormal)

    @torch.no_grad()
    def baseline(self, pixels: Tensor) -> Tensor:
        """Each pad in the normal swatch that the model is surest of."""
        chance = self._read(self.chart.swatches)[1]
        rows = [
            pad.levels[min((index for run in normal_runs(pad) for index in run), key=row.tolist().__getitem__)].rgb
            for pad, row in zip(self.pads, chance, strict=True)
        ]
        return (torch.tensor(rows).T / 255).repeat_interleave(pixels.shape[2], 1).unsqueeze(1).expand_as(pixels)

    def _read(self, colours: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For (pads, N, 3) colours: the corrected position, the chance of abnormal and the distance from the chart."""
        placing = self.chart(colours)
        mean, variance = self.correction(colours, placing)
        margins = (self.chart.normal.unsqueeze(1) - mean[..., None, None]) / variance.sqrt()[..., None, None]
        below = 1 / (1 + torch.exp(-(LOGISTIC * margins).clamp(-40, 40)))
        belief = self.correction.belief.unsqueeze(-1)
        chance = 1 - (belief * (below[..., 1] - below[..., 0]).sum(-1)).sum(0)
        return (belief * mean).sum(0), LEAST_CHANCE + (1 - 2 * LEAST_CHANCE) * chance, placing.distance

    def _remember(self, colours: Tensor, abnormal: Tensor) -> None:
        """Keep the colours that a label vouches for. An abnormal verdict says nothing of the pads not to blame."""
        vouched = (self._read(colours)[1] > 0.5) == abnormal
        for known, swatches, row, kept in zip(self.known, self.chart.swatches, colours, vouched, strict=True):
            candidates = torch.cat([swatches, row[kept]])
            known.copy_(candidates[spread_out(candidates, KNOWN)])


def pad_colours(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """Each pad's colour in CIELAB, (pads, N, 3), and each cell's share in it, (pads, N, cells).

    Cells unlike the rest count for little, so a speck does not shift the colour. Unlike a median, this is smooth.
    """
    cells = nn.functional.avg_pool2d(pixels, pixels.shape[2] // CELLS).double()
    lab = to_lab(cells.unflatten(3, (-1, CELLS)).permute(3, 0, 2, 4, 1).flatten(2, 3))
    colours = lab.mean(2, keepdim=True)
    for _ in range(4):
        weights = 1 / (1 + (lab - colours).square().sum(-1) / SPECK**2).square()
        shares = weights / weights.sum(-1, keepdim=True)
        colours = shares.unsqueeze(2) @ lab
    return colours.squeeze(2), shares


def _level_span(pad: Pad, example: Example) -> tuple[float, float]:
    for index, level in enumerate(pad.levels):
        if level.name == example.levels.get(pad.name):
            return span(pad, index, index)
    return -FAR, FAR
