"""Where on its row a label puts each pad, by the level that was set or the value that was measured."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from labeltool.learning.chart import FAR, OVERHANG
from labeltool.profiles import Pad
from labeltool.records import Example
from labeltool.workflow.values import number_of

LEVEL_NOISE = 0.25
"""How far, in levels, people differ on where one level ends and the next begins."""
VALUE_NOISE = 0.03
"""How far, in levels, a measured value may be out."""


class Span(NamedTuple):
    """A range of positions."""

    low: float
    high: float
    level: int
    """The index of the level that it stands for, or -1."""
    exact: bool = False
    """It is the narrow range around a measured value."""


ANYWHERE = Span(-FAR, FAR, -1)


class Spans(NamedTuple):
    """The fields of `Span`, each as (pads, N)."""

    low: Tensor
    high: Tensor
    level: Tensor
    exact: Tensor

    @property
    def given(self) -> Tensor:
        return self.level >= 0

    @property
    def centre(self) -> Tensor:
        return torch.where(self.exact, (self.low + self.high) / 2, self.level)

    @property
    def noise(self) -> Tensor:
        return torch.where(self.exact, VALUE_NOISE, LEVEL_NOISE).double()

    def ends(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        """The first and last positions that are named, on rows of so many steps: a value's own, or its levels'."""
        first, last = (self.low + 0.5).clamp(min=0), torch.minimum(self.high - 0.5, steps.unsqueeze(1))
        return torch.where(self.exact, self.centre, first), torch.where(self.exact, self.centre, last)


def spans_of(pads: Sequence[Pad], examples: Sequence[Example]) -> Spans:
    rows = [[span_of(pad, one.levels.get(pad.name), one.measured.get(pad.name)) for one in examples] for pad in pads]
    return _stacked(rows)


def with_sole_normals(pads: Sequence[Pad], spans: Spans, abnormal: Tensor) -> Spans:
    """On a row with one normal level, a normal verdict names that level. `abnormal` is the (pads, N) verdicts."""
    normals = [[index for index, level in enumerate(pad.levels) if level.normal] for pad in pads]
    named = [
        [_levels(pad, row[0], row[0]) if len(row) == 1 else ANYWHERE] for pad, row in zip(pads, normals, strict=True)
    ]
    return Spans(*(own.where(spans.given | abnormal, other) for own, other in zip(spans, _stacked(named), strict=True)))


def _stacked(rows: Sequence[Sequence[Span]]) -> Spans:
    low, high, level, exact = torch.tensor(rows, dtype=torch.float64).unbind(-1)
    return Spans(low, high, level.long(), exact.bool())


def span_of(pad: Pad, level: str | None, value: float | None) -> Span:
    """A value that has one place on the row says most. One that has several, or only a rough one, yields to a level."""
    index = next((index for index, one in enumerate(pad.levels) if one.name == level), -1)
    places = [] if value is None else _places(pad, value)
    if index >= 0 and len(places) > 1:
        places = [place for place in places if place.level == index]
    if len(places) == 1 and (places[0].exact or index < 0):
        return places[0]
    return ANYWHERE if index < 0 else _levels(pad, index, index)


def _levels(pad: Pad, first: int, last: int) -> Span:
    """The row's end levels take in whatever lies beyond them."""
    return Span(first - 0.5 if first else -FAR, last + 0.5 if last < len(pad.levels) - 1 else FAR, (first + last) // 2)


def _places(pad: Pad, value: float) -> list[Span]:
    """Each place that the value could have. Numbers may rise or fall along a row, and some levels may have none."""
    numbered = [(index, number) for index, level in enumerate(pad.levels) if (number := number_of(level)) is not None]
    steps = [(one, other) for one, other in pairwise(numbered) if one[1] != other[1]]
    places = set()
    for (first, start), (last, end) in steps:
        share = (value - start) / (end - start)
        if 0 <= share <= 1:
            bridged = last > first + 1 and 0 < share < 1
            places.add(_levels(pad, first, last) if bridged else _exactly(first + share * (last - first)))
    if places or not steps:
        return sorted(places)
    ends = _beyond(pad, value, *steps[0]), _beyond(pad, value, *reversed(steps[-1]))
    return [span for span in ends if span]


def _beyond(pad: Pad, value: float, outer: tuple[int, float], inner: tuple[int, float]) -> Span | None:
    """The place of a value past the outermost numbered level, given as its index and its number."""
    past = (value - outer[1]) / (outer[1] - inner[1]) * (outer[0] - inner[0])
    end = 0 if outer[0] < inner[0] else len(pad.levels) - 1
    if past * (outer[0] - inner[0]) <= 0:
        return None
    if outer[0] == end and abs(past) < OVERHANG:
        return _exactly(end + past)
    # Nothing at all is the level before the first number, such as "negative".
    return _levels(pad, end, end) if value == 0 else _levels(pad, min(end, outer[0]), max(end, outer[0]))


def _exactly(position: float) -> Span:
    return Span(position - VALUE_NOISE, position + VALUE_NOISE, round(position), exact=True)
