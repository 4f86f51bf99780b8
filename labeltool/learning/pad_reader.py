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
from labeltool.learning.colours import from_lab, spread_out, squared_distances, to_lab
from labeltool.learning.correction import Correction
from labeltool.learning.light import Light
from labeltool.learning.likelihoods import Levels, Verdicts
from labeltool.learning.network import Network, any_abnormal, batches
from labeltool.learning.propagation import Guess, below
from labeltool.learning.tiles import CELLS, Evidence, pad_colours, patch_colours
from labeltool.profiles import Pad, Profile, Section
from labeltool.recipes import Choices
from labeltool.records import Example, Progress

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
        self.side = shape[1] // len(profile.pads)
        self.patches = 0 if profile.reference else min(len(profile.patches), CELLS)
        """How many lie under each tile, one to a cell. With a reference photo, they have already done their work."""
        if self.side % CELLS or shape[0] != self.side + bool(self.patches) * self.side // CELLS:
            raise ValueError(f"Pictures of {shape} are not {len(profile.pads)} square tiles side by side.")
        self.settings = Settings.model_validate(settings)
        self.pads = profile.pads
        self.chart = Chart(self.pads)
        candidates = (self.settings.reaches, self.settings.sizes, self.settings.noises)
        self.positions = Correction(len(self.pads), *candidates)
        self.margins = Correction(len(self.pads), *candidates)
        self.light = Light(self.chart.swatches, self.patches) if self.patches else None
        self.evidence = Evidence()
        self.register_buffer("known", self.chart.swatches[:, :1].repeat(1, KNOWN, 1))
        self.register_buffer("off_chart", torch.tensor([self.settings.off_chart]).double())

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        colours, shares = pad_colours(pixels, self.side)
        if self.light:
            patches = patch_colours(pixels, self.side, self.patches)
            colours = self.light(colours, patches)
        position, chance, distance = self._read(colours)
        evidence = self.evidence(chance, shares).sum((1, 2, 3))
        nearest = (squared_distances(colours, self.known).amin(-1) + 1e-6).sqrt()
        strangeness = torch.minimum(distance, nearest) / self.off_chart
        if self.light:
            strangeness = torch.maximum(strangeness, self.light.strangeness(patches))
        outputs = {
            "logit": any_abnormal(evidence),
            "position": self._agreeing(position, chance).T,
            "pad_logit": (chance / (1 - chance)).log().T,
            "strangeness": strangeness.T,
        }
        return {name: output.float() for name, output in outputs.items()}

    @torch.no_grad()
    def fit(self, examples: Sequence[Example], *, seed: int, progress: Progress) -> None:
        """Nothing here is random, so the seed is not used."""
        if not examples:
            return
        lessons = self._lessons(examples)
        positions = self._learn_positions(lessons, lambda done: progress(done / 2, "Learning from levels"))
        chance = self._learn_margins(
            lessons, positions, lambda done: progress(0.5 + done / 2, "Learning from verdicts")
        )
        self.held_out = any_abnormal(-(1 - chance).log().sum(0)).float().numpy()
        self._remember(lessons)

    @torch.no_grad()
    def baseline(self, pixels: Tensor) -> Tensor:
        """Each pad in the normal swatch that the model is surest of, in the picture's own light."""
        surest = (self._read(self.chart.swatches)[1] + self.chart.abnormal).argmin(1).minimum(self.chart.steps.long())
        rgb = torch.tensor([[pad.levels[index].rgb] for pad, index in zip(self.pads, surest, strict=True)]) / 255
        if self.light:
            patches = patch_colours(pixels, self.side, self.patches)
            rgb = from_lab(self.light.undo(to_lab(rgb.double()), patches)).float()
        normal = pixels.detach().clone()
        normal[:, :, : self.side] = rgb.permute(2, 1, 0).repeat_interleave(self.side, 2)
        return normal

    def enlarge(self, cells: Tensor, shape: Sequence[int]) -> Tensor:
        return nn.functional.pad(super().enlarge(cells, (self.side, shape[1])), (0, 0, 0, shape[0] - self.side))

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

    def _lessons(self, examples: Sequence[Example]) -> Lessons:
        """The light is learned here, as all else is learned from colours that are rid of it."""
        colours = torch.cat([pad_colours(batch, self.side)[0] for batch in batches(examples)], 1)
        levels = torch.tensor([[_level_index(pad, example) for example in examples] for pad in self.pads])
        abnormal = torch.tensor([example.abnormal for example in examples]).expand_as(levels)
        blamed = abnormal & (levels >= 0) & self.chart.abnormal.gather(1, levels.clamp(min=0)).bool()
        families = torch.tensor([example.family for example in examples])
        if self.light:
            patches = torch.cat([patch_colours(batch, self.side, self.patches) for batch in batches(examples)], 1)
            colours = self.light.fit(colours, patches, levels, families)
        return Lessons(colours, levels, abnormal, blamed, families.expand_as(levels))

    def _learn_positions(self, lessons: Lessons, on_sweep: Callable[[float], None]) -> Tensor:
        """Returns (2, pads, N) positions that owe nothing to their own labels, and then nothing to their family's.

        From the first, the margins learn how far to trust a position.
        """
        self.positions.weights.zero_()
        positions = self.chart(lessons.colours).position.repeat(2, 1, 1)
        given = (lessons.levels >= 0).any(0)
        if given.any():
            colours, levels, abnormal, blamed, families = (part[:, given] for part in lessons)
            low = torch.where(levels > 0, levels - 0.5, -FAR)
            high = torch.where((levels >= 0) & (levels < self.chart.steps.unsqueeze(1)), levels + 0.5, FAR)
            wrong = self.settings.wrong_labels
            likelihoods = (Levels(low, high, wrong), Verdicts(self.chart.in_range, abnormal, blamed, wrong))
            found = self.positions.fit(colours, self.chart(colours), likelihoods, families[0], on_sweep)
            positions[..., given] = torch.stack([found.left_out, found.held_out.mix(found.held_out.mean)])
            rest = self.positions(lessons.colours[:, ~given], self.chart(lessons.colours[:, ~given]))
            positions[..., ~given] = rest.mix(rest.mean)
        return positions

    def _learn_margins(self, lessons: Lessons, positions: Tensor, on_sweep: Callable[[float], None]) -> Tensor:
        """Returns each pad's chance of abnormal, as read without its family's labels.

        Each swatch counts as one more label, which holds the reading in place when labels are all of one class.
        """
        chart = self.chart
        printed = torch.arange(chart.swatches.shape[1]) <= chart.steps.unsqueeze(1)
        colours = torch.cat([lessons.colours, chart.swatches], 1)
        placing, own = chart(colours), chart(chart.swatches).position
        margin, unseen = (self._margin(torch.cat([position, own], 1), placing) for position in positions)
        verdicts = Verdicts(
            in_range=partial(below, 0.0),
            abnormal=torch.cat([lessons.abnormal, chart.abnormal.bool()], 1),
            singled_out=torch.cat([lessons.blamed, printed], 1),
            wrong=self.settings.wrong_labels,
        )
        guess = self.margins.fit(colours, margin, [verdicts], lessons.families[0], on_sweep).held_out
        return _chance(guess._replace(mean=guess.mean + (unseen.position - margin.position)[:, : positions.shape[-1]]))

    def _remember(self, lessons: Lessons) -> None:
        """Keep the colours that a label vouches for. An abnormal verdict says nothing of the pads not to blame."""
        vouched = ~lessons.abnormal | (lessons.levels >= 0) | (self._read(lessons.colours)[1] > 0.5)
        for known, swatches, row, kept in zip(self.known, self.chart.swatches, lessons.colours, vouched, strict=True):
            candidates = torch.cat([swatches, row[kept]])
            known.copy_(candidates[spread_out(candidates, KNOWN)])


def _chance(margin: Guess) -> Tensor:
    """Of each pad being out of range."""
    chance = margin.mix(1 / (1 + torch.exp(-(LOGISTIC * margin.mean / margin.variance.sqrt()).clamp(-40, 40))))
    return LEAST_CHANCE + (1 - 2 * LEAST_CHANCE) * chance


def _level_index(pad: Pad, example: Example) -> int:
    return next((index for index, level in enumerate(pad.levels) if level.name == example.levels.get(pad.name)), -1)
