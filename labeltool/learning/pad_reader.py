"""The pad reader: place each pad's colour on its row of the chart, and let labels correct the reading.

Levels and measured values first move the swatches to where real wet pads lie, and then correct the position on the row.
Verdicts then correct the margin, which is how far that position lies outside the normal range. A verdict does not say
on which side a pad is out, and taught as a position it drags colours to the wrong end of the row. Coming last, it also
has the last word on a borderline pad.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from labeltool.learning.chart import Placing
from labeltool.learning.colours import spread_out
from labeltool.learning.likelihoods import Levels, Verdicts
from labeltool.learning.limits import find_limits
from labeltool.learning.naming import excess_distances, needed_slack, slack_for
from labeltool.learning.network import any_abnormal, batches
from labeltool.learning.pad_scorer import KNOWN, PadScorer, Seen, chance_of
from labeltool.learning.propagation import below, folds_of
from labeltool.learning.spans import Spans, spans_of, with_sole_normals
from labeltool.learning.tiles import pad_colours, patch_colours
from labeltool.records import Example, Progress


class Lessons(NamedTuple):
    """The examples as tensors. Colours are (pads, N, 3), blanks (N, 3) and families (N,)."""

    colours: Tensor
    blanks: Tensor
    spans: Spans
    abnormal: Tensor
    """(pads, N)."""
    families: Tensor


class PadReader(PadScorer):
    """The learning half. `PadScorer` holds the weights and reads with them."""

    @torch.no_grad()
    def fit(self, examples: Sequence[Example], *, seed: int, progress: Progress) -> None:
        """Nothing here is random, so the seed is not used."""
        if not examples:
            return
        lessons = self._lessons(examples)
        # Only measured values show how near a limit its labelled pads lie. Without them it must be more careful.
        self.spare, self.highest_normal = (0.2, 1.0) if lessons.spans.exact.any() else (0.3, 0.1)
        seen, unseen = self._learn_chart(lessons)
        positions = self._learn_positions(lessons, seen, lambda done: progress(done / 2, "Learning from levels"))
        positions[1] += unseen.placing.position - seen.placing.position
        chance = self._learn_margins(
            lessons, (seen, unseen), positions, lambda done: progress(0.5 + done / 2, "Learning from verdicts")
        )
        self.held_out = any_abnormal(-(1 - chance).log().sum(0)).float().numpy()
        self._remember(lessons, seen)

    def _lessons(self, examples: Sequence[Example]) -> Lessons:
        """The light is learned here, as all else is learned from colours that are rid of it."""
        colours = torch.cat([pad_colours(batch, self.side)[0] for batch in batches(examples)], 1)
        blanks = torch.cat([self._blanks(batch) for batch in batches(examples)])
        spans = spans_of(self.pads, examples)
        abnormal = torch.tensor([example.abnormal for example in examples]).expand_as(spans.level)
        families = torch.tensor([example.family for example in examples])
        if self.light:
            patches = torch.cat([patch_colours(batch, self.side, self.patches) for batch in batches(examples)], 1)
            colours = self.light.fit(colours, patches, spans.level, families)
        return Lessons(colours, blanks, spans, abnormal, families)

    def _learn_chart(self, lessons: Lessons) -> tuple[Seen, Seen]:
        """Learn the limits and the wet swatches. Returns the pads seen with them, and without their family's labels."""
        colours, blanks, spans, abnormal, families = lessons
        if not self.wet:
            return (self._see(colours, blanks, self._moves(blanks), self.limits),) * 2
        folds, wrong = folds_of(families), self.settings.wrong_labels
        limits = find_limits(self.chart, spans, abnormal, folds, wrong)
        self.limits.copy_(limits[:, -1:])
        unseen = self.wet.fit(self.chart, colours, blanks, with_sole_normals(self.pads, spans, abnormal), folds)
        moves = self.wet(blanks)
        needed = needed_slack(excess_distances(self.chart, colours, moves), spans.level)
        self.slack.copy_(slack_for(self.chart, needed))
        return self._see(colours, blanks, moves, self.limits), self._see(colours, blanks, unseen, limits[:, folds])

    def _blamed(self, lessons: Lessons) -> Tensor:
        """(pads, N): the verdict is abnormal, and so is this pad's level or value."""
        first, last = (self.chart.margin(end, self.limits)[0] > 0 for end in lessons.spans.ends(self.chart.steps))
        return lessons.abnormal & lessons.spans.given & first & last

    def _learn_positions(self, lessons: Lessons, seen: Seen, on_sweep: Callable[[float], None]) -> Tensor:
        """Returns (2, pads, N) positions that owe nothing to their own labels, and then nothing to their family's.

        From the first, the margins learn how far to trust a position.
        """
        self.positions.weights.zero_()
        positions = seen.placing.position.repeat(2, 1, 1)
        spans, wrong = lessons.spans, self.settings.wrong_labels
        given = spans.given.any(0)
        if given.any():
            levels = Levels(spans.low[:, given], spans.high[:, given], spans.noise[:, given], wrong)
            in_range = partial(self.chart.in_range, self.limits)
            verdicts = Verdicts(in_range, lessons.abnormal[:, given], self._blamed(lessons)[:, given], wrong)
            placing = Placing(*(part[:, given] for part in seen.placing))
            found = self.positions.fit(
                seen.context[:, given], placing, (levels, verdicts), lessons.families[given], on_sweep
            )
            guess = self.positions(seen.context, seen.placing)
            positions[:] = guess.mix(guess.mean)
            positions[..., given] = torch.stack([found.left_out, found.held_out.mix(found.held_out.mean)])
        return positions

    def _learn_margins(
        self, lessons: Lessons, views: tuple[Seen, Seen], positions: Tensor, on_sweep: Callable[[float], None]
    ) -> Tensor:
        """Returns each pad's chance of abnormal, as read without its family's labels.

        Each swatch counts as one more label, which holds the reading in place when labels are all of one class.
        """
        chart = self.chart
        margin, unseen = map(self._margin, positions, views)
        printed = self._see(chart.swatches, lessons.blanks.mean(0), 0 * chart.swatches.unsqueeze(1), self.limits)
        both = zip(margin, self._margin(printed.placing.position, printed), strict=True)
        verdicts = Verdicts(
            in_range=partial(below, 0.0),
            abnormal=torch.cat([lessons.abnormal, chart.abnormal.bool()], 1),
            singled_out=torch.cat([self._blamed(lessons), chart.printed], 1),
            wrong=self.settings.wrong_labels,
        )
        colours, start = (
            torch.cat([views[0].context, printed.context], 1),
            Placing(*(torch.cat(two, 1) for two in both)),
        )
        guess = self.margins.fit(colours, start, [verdicts], lessons.families, on_sweep).held_out
        return chance_of(guess._replace(mean=guess.mean + unseen.position - margin.position))

    def _remember(self, lessons: Lessons, seen: Seen) -> None:
        """Keep the colours that a label vouches for. An abnormal verdict says nothing of the pads not to blame."""
        vouched = ~lessons.abnormal | lessons.spans.given | (self._read(seen)[1] > 0.5)
        for known, swatches, row, kept in zip(self.known, self.chart.swatches, lessons.colours, vouched, strict=True):
            candidates = row[kept] if self.wet and kept.any() else torch.cat([swatches, row[kept]])
            known.copy_(candidates[spread_out(candidates, KNOWN)])
