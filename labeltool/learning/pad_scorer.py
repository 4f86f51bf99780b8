"""Score pads with what the pad reader has learned: place each on its row, and judge how far it is out of range."""

from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

import torch
from pydantic import Field, JsonValue, PositiveFloat
from torch import Tensor, nn

from labeltool.errors import LabeltoolError
from labeltool.learning.chart import Chart, Placing
from labeltool.learning.colours import from_lab, nearest_distance
from labeltool.learning.correction import Correction
from labeltool.learning.light import Light
from labeltool.learning.naming import agreeing, excess_distances, near, slack_for
from labeltool.learning.network import Network, any_abnormal
from labeltool.learning.propagation import Guess
from labeltool.learning.tiles import CELLS, Evidence, blank_colour, pad_colours, patch_colours
from labeltool.learning.wet_chart import WetChart
from labeltool.profiles import Profile, Section
from labeltool.recipes import Choices

KNOWN = 64
"""Labelled colours kept for each pad, to tell what is strange."""
FADE = 30.0
"""This far from the chart's path, in CIELAB units, the chart's margin counts half."""
LOGISTIC = 1.702
"""Scales a logistic curve to match the normal one. Its heavier tails keep far-off readings from seeming certain."""
NEW_BLANK = 1.5
"""A blank is strange this many times further from the labelled ones than a pad is. It shows the sample undiluted."""
LEAST_CHANCE = 2**-13
"""No reading is certain. A power of two survives export, which rounds constants to single precision."""


class Settings(Section):
    """`models/pad-reader.toml` says what each means."""

    reaches: Choices
    sizes: Choices
    noises: Choices
    wrong_labels: Annotated[float, Field(gt=0, lt=0.5)]
    off_chart: PositiveFloat
    shift: PositiveFloat | None = None
    """Versions from before 0.4 have none. They read pads against the chart as printed, and their weights still load."""
    tint: PositiveFloat = 0.1


class Seen(NamedTuple):
    """Pads among their wet swatches."""

    context: Tensor
    """(pads, N, traits), for the corrections: colours as they would be if wet pads matched the chart, and blanks."""
    placing: Placing
    limits: Tensor
    """(pads, N or 1, steps): where the normal range ends."""


class PadScorer(Network):
    """It works in double precision, with pads along the first axis, and so agrees closely with its ONNX graph."""

    evidence_name = "each pad's evidence of being out of range"
    baseline_name = "the chart's normal colours"

    known: Tensor
    off_chart: Tensor
    limits: Tensor
    """(pads, 1, steps): where the normal range ends, in each step that crosses its edge."""
    slack: Tensor
    """(pads, 1, 1): how much further from a pad than the nearest swatch that of its level may be."""

    def __init__(self, settings: Mapping[str, JsonValue], profile: Profile, shape: tuple[int, int]) -> None:
        super().__init__()
        if not profile.has_chart:
            raise LabeltoolError("The pad reader needs a chart. Give each pad its levels, or use colour-reader.")
        self.side = shape[1] // len(profile.pads)
        self.patches = 0 if profile.reference else min(len(profile.patches), CELLS)
        """How many lie under each tile, one to a cell. With a reference photo, they have already done their work."""
        self.has_blank = profile.blank is not None
        if self.side % CELLS or shape[0] != self.side + (bool(self.patches) + self.has_blank) * self.side // CELLS:
            raise ValueError(f"Pictures of {shape} are not {len(profile.pads)} square tiles side by side.")
        self.settings = Settings.model_validate(settings)
        self.pads, shift = profile.pads, self.settings.shift
        self.chart = Chart(self.pads, minds_folds=bool(shift))
        candidates = (6 if shift else 3, self.settings.reaches, self.settings.sizes, self.settings.noises)
        self.positions = Correction(len(self.pads), *candidates)
        self.margins = Correction(len(self.pads), *candidates)
        self.light = Light(self.chart.swatches, self.patches) if self.patches else None
        self.wet = WetChart(self.chart, shift, self.settings.tint) if shift else None
        self.evidence = Evidence()
        self.register_buffer("known", self.chart.swatches[:, :1].repeat(1, KNOWN, 1))
        self.register_buffer("off_chart", torch.tensor([self.settings.off_chart]).double())
        self.register_buffer("limits", self.chart.midpoints.clone(), persistent=bool(shift))
        self.register_buffer("slack", slack_for(self.chart), persistent=bool(shift))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        colours, shares = pad_colours(pixels, self.side)
        if self.light:
            patches = patch_colours(pixels, self.side, self.patches)
            colours = self.light(colours, patches)
        blanks = self._blanks(pixels)
        moves = self._moves(blanks)
        seen = self._see(colours, blanks, moves, self.limits)
        position, chance = self._read(seen)
        position = agreeing(self.chart, position, chance)
        if self.wet:
            position = near(self.chart, position, chance, excess_distances(self.chart, colours, moves), self.slack)
        evidence = self.evidence(chance, shares).sum((1, 2, 3))
        strangeness = self._strangeness(colours, blanks, seen, chance)
        if self.light:
            strangeness = torch.maximum(strangeness, self.light.strangeness(patches))
        outputs = {
            "logit": any_abnormal(evidence),
            "position": position.T,
            "pad_logit": (chance / (1 - chance)).log().T,
            "strangeness": strangeness.T,
        }
        return {name: output.float() for name, output in outputs.items()}

    @torch.no_grad()
    def baseline(self, pixels: Tensor) -> Tensor:
        """Each pad in the normal swatch that the model is surest of, as wet in this sample and seen in this light."""
        blanks = self._blanks(pixels)
        moves = self._moves(blanks)
        swatches = self.chart.swatches + moves[:, 0]
        chance = self._read(self._see(swatches, blanks, moves, self.limits))[1]
        surest = (chance + self.chart.abnormal).argmin(1).minimum(self.chart.steps.long())
        colours = swatches.take_along_dim(surest[:, None, None], 1)
        if self.light:
            colours = self.light.undo(colours, patch_colours(pixels, self.side, self.patches))
        normal = pixels.detach().clone()
        normal[:, :, : self.side] = from_lab(colours).float().permute(2, 1, 0).repeat_interleave(self.side, 2)
        return normal

    def enlarge(self, cells: Tensor, shape: Sequence[int]) -> Tensor:
        return nn.functional.pad(super().enlarge(cells, (self.side, shape[1])), (0, 0, 0, shape[0] - self.side))

    def _blanks(self, pixels: Tensor) -> Tensor:
        """(N, 3), and all zero if the profile has no blank."""
        return blank_colour(pixels, self.side) * self.has_blank

    def _moves(self, blanks: Tensor) -> Tensor:
        """(pads, N or 1, levels, 3): from each printed swatch to the wet one."""
        return self.wet(blanks) if self.wet else torch.zeros_like(self.chart.swatches).unsqueeze(1)

    def _see(self, colours: Tensor, blanks: Tensor, moves: Tensor, limits: Tensor) -> Seen:
        placing = self.chart(colours, self.chart.swatches.unsqueeze(1) + moves)
        colours = colours - self.chart.colour_at(placing.position, moves)
        return Seen(self.wet.context(colours, blanks) if self.wet else colours, placing, limits)

    def _read(self, seen: Seen) -> tuple[Tensor, Tensor]:
        """Each pad's position and its chance of being abnormal."""
        guess = self.positions(seen.context, seen.placing)
        position = guess.mix(guess.mean)
        return position, chance_of(self.margins(seen.context, self._margin(position, seen)))

    def _strangeness(self, colours: Tensor, blanks: Tensor, seen: Seen, chance: Tensor) -> Tensor:
        """Above 1 for a colour far from the row and from all that labels vouch for, or in a sample of a new colour.

        Where a row has moved with no label nearby, that is a guess. So an abnormal reading may be near either the wet
        row or the printed one, but a normal reading must be near both.
        """
        wet, labelled = seen.placing.distance, nearest_distance(colours, self.known)
        distance = torch.minimum(wet, labelled)
        if self.wet:
            printed = self.chart(colours).distance
            from_row = torch.where(chance > 0.5, torch.minimum(wet, printed), torch.maximum(wet, printed))
            distance = torch.maximum(torch.minimum(from_row, labelled), self.wet.novelty(blanks) / NEW_BLANK)
        return distance / self.off_chart

    def _margin(self, position: Tensor, seen: Seen) -> Placing:
        """It levels off a swatch from the boundary and fades off the chart, so that a few labels can overrule it."""
        margin, outwards = self.chart.margin(position, seen.limits)
        faded = seen.placing.trust * margin.tanh() / (1 + (seen.placing.distance / FADE).square())
        return seen.placing._replace(position=torch.where(outwards == 0, margin, faded))


def chance_of(margin: Guess) -> Tensor:
    """Of each pad being out of range."""
    chance = margin.mix(1 / (1 + torch.exp(-(LOGISTIC * margin.mean / margin.variance.sqrt()).clamp(-40, 40))))
    return LEAST_CHANCE + (1 - 2 * LEAST_CHANCE) * chance
