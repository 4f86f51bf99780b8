"""The pad reader: place each pad's colour on its row of the chart, and let labels correct the reading.

Levels correct the position on the row. Verdicts then correct the margin, which is how far that position lies outside
the normal range. A verdict does not say on which side a pad is out, and taught as a position it drags colours to the
wrong end of the row. Coming second, it also has the last word on a borderline pad.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, NamedTuple

import torch
from pydantic import Field, JsonValue, PositiveFloat
from torch import Tensor, nn

from labeltool.errors import LabeltoolError
from labeltool.learning.chart import FAR, Chart, Placing
from labeltool.learning.colours import spread_out, squared_distances, to_lab
from labeltool.learning.correction import Correction
from labeltool.learning.likelihoods import Levels, Verdicts
from labeltool.learning.network import Network, any_abnormal, batches
from labeltool.learning.propagation import Guess, below
from labeltool.profiles import Pad, Profile, Section
from labeltool.recipes import Choices
from labeltool.records import Example, Progress

CELLS = 8
"""Along each side of a pad's tile."""
SPECK = 8.0
"""A cell this far from its pad's colour, in CIELAB units, counts a quarter as much as one that matches."""
KNOWN = 64
"""Labelled colours kept for each pad, to tell what is strange."""
FADE = 30.0
"""This far from the chart's path, in CIELAB units, the chart's margin counts half."""
LOGISTIC = 1.702
"""Scales a logistic curve to match the normal one. Its heavier tails keep far-off readings from seeming certain."""
LEAST_CHANCE = 2**-13
"""No reading is certain. A power of two survives export, which rounds constants to single precision."""


class Settings(Section):
    """`models/pad-reader.toml` says what each means."""

    reaches: Choices
    sizes: Choices
    noises: Choices
    wrong_labels: Annotated[float, Field(gt=0, lt=0.5)]
    off_chart: PositiveFloat


class Lessons(NamedTuple):
    """The examples as tensors of (pads, N), apart from the colours, which are (pads, N, 3)."""

    colours: Tensor
    levels: Tensor
    """The index of the level that was set, or -1."""
    abnormal: Tensor
    blamed: Tensor
    """The verdict is abnormal, and so is the level set on this pad."""
    families: Tensor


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
        candidates = (self.settings.reaches, self.settings.sizes, self.settings.noises)
        self.positions = Correction(len(self.pads), *candidates)
        self.margins = Correction(len(self.pads), *candidates)
        self.evidence = Evidence()
        self.register_buffer("known", self.chart.swatches[:, :1].repeat(1, KNOWN, 1))
        self.register_buffer("off_chart", torch.tensor([self.settings.off_chart]).double())

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        colours, shares = pad_colours(pixels)
        position, chance, distance = self._read(colours)
        evidence = self.evidence(chance, shares).sum((1, 2, 3))
        nearest = (squared_distances(colours, self.known).amin(-1) + 1e-6).sqrt()
        outputs = {
            "logit": any_abnormal(evidence),
            "position": self._agreeing(position, chance).T,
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
        levels = torch.tensor([[_level_index(pad, example) for example in examples] for pad in self.pads])
        abnormal = torch.tensor([example.abnormal for example in examples]).expand_as(levels)
        blamed = abnormal & (levels >= 0) & self.chart.abnormal.gather(1, levels.clamp(min=0)).bool()
        families = torch.tensor([example.family for example in examples]).expand_as(levels)
        lessons = Lessons(colours, levels, abnormal, blamed, families)
        position = self._learn_positions(lessons, lambda done: progress(done / 2, "Learning from levels"))
        chance = self._learn_margins(lessons, position, lambda done: progress((1 + done) / 2, "Learning from verdicts"))
        self.held_out = any_abnormal(-(1 - chance).log().sum(0)).float().numpy()
        self._remember(lessons)

    @torch.no_grad()
    def baseline(self, pixels: Tensor) -> Tensor:
        """Each pad in the normal swatch that the model is surest of."""
        surest = (self._read(self.chart.swatches)[1] + self.chart.abnormal).argmin(1).minimum(self.chart.steps.long())
        rgb = torch.tensor([pad.levels[index].rgb for pad, index in zip(self.pads, surest, strict=True)])
        return (rgb.T / 255).repeat_interleave(pixels.shape[2], 1).unsqueeze(1).expand_as(pixels)

    def _read(self, colours: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For (pads, N, 3) colours: the position, the chance of abnormal and the distance from the chart."""
        placing = self.chart(colours)
        guess = self.positions(colours, placing)
        position = guess.mix(guess.mean)
        return position, _chance(self.margins(colours, self._margin(position, placing))), placing.distance

    def _margin(self, position: Tensor, placing: Placing) -> Placing:
        """It levels off a swatch from the boundary and fades off the chart, so that a few labels can overrule it."""
        margin, outwards = self.chart.margin(position)
        faded = margin.tanh() / (1 + (placing.distance / FADE).square())
        return placing._replace(position=torch.where(outwards == 0, margin, faded))

    def _agreeing(self, position: Tensor, chance: Tensor) -> Tensor:
        """Where verdicts have overruled a position, move it over the nearest boundary, into the next level."""
        margin, outwards = self.chart.margin(position)
        lean = chance - 0.5
        return torch.where(margin * lean < 0, position + outwards * (lean - margin), position)

    def _learn_positions(self, lessons: Lessons, on_sweep: Callable[[float], None]) -> Tensor:
        """Returns positions that owe nothing to their own labels, so that the margins learn how far to trust them."""
        self.positions.weights.zero_()
        position = self.chart(lessons.colours).position
        given = (lessons.levels >= 0).any(0)
        if given.any():
            colours, levels, abnormal, blamed, families = (part[:, given] for part in lessons)
            low = torch.where(levels > 0, levels - 0.5, -FAR)
            high = torch.where((levels >= 0) & (levels < self.chart.steps.unsqueeze(1)), levels + 0.5, FAR)
            wrong = self.settings.wrong_labels
            likelihoods = (Levels(low, high, wrong), Verdicts(self.chart.in_range, abnormal, blamed, wrong))
            guess = self.positions.fit(colours, self.chart(colours), likelihoods, families[0], on_sweep)
            position[:, given] = guess.mix(guess.mean)
        return position

    def _learn_margins(self, lessons: Lessons, position: Tensor, on_sweep: Callable[[float], None]) -> Tensor:
        """Returns each pad's chance of abnormal, as read without its family's labels.

        Each swatch counts as one more label, which holds the reading in place when labels are all of one class.
        """
        chart = self.chart
        printed = torch.arange(chart.swatches.shape[1]) <= chart.steps.unsqueeze(1)
        colours = torch.cat([lessons.colours, chart.swatches], 1)
        margin = self._margin(torch.cat([position, chart(chart.swatches).position], 1), chart(colours))
        verdicts = Verdicts(
            in_range=partial(below, 0.0),
            abnormal=torch.cat([lessons.abnormal, chart.abnormal.bool()], 1),
            singled_out=torch.cat([lessons.blamed, printed], 1),
            wrong=self.settings.wrong_labels,
        )
        return _chance(self.margins.fit(colours, margin, [verdicts], lessons.families[0], on_sweep))

    def _remember(self, lessons: Lessons) -> None:
        """Keep the colours that a label vouches for. An abnormal verdict says nothing of the pads not to blame."""
        vouched = ~lessons.abnormal | (lessons.levels >= 0) | (self._read(lessons.colours)[1] > 0.5)
        for known, swatches, row, kept in zip(self.known, self.chart.swatches, lessons.colours, vouched, strict=True):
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


def _chance(margin: Guess) -> Tensor:
    """Of each pad being out of range."""
    chance = margin.mix(1 / (1 + torch.exp(-(LOGISTIC * margin.mean / margin.variance.sqrt()).clamp(-40, 40))))
    return LEAST_CHANCE + (1 - 2 * LEAST_CHANCE) * chance


def _level_index(pad: Pad, example: Example) -> int:
    return next((index for index, level in enumerate(pad.levels) if level.name == example.levels.get(pad.name)), -1)
