"""Where between two swatches the normal range ends, as told by labels with both a measured value and a verdict."""

import torch
from torch import Tensor

from labeltool.learning.chart import Chart
from labeltool.learning.propagation import FOLDS
from labeltool.learning.spans import Spans

PLACES = 100
"""Tried in each step."""


def find_limits(chart: Chart, spans: Spans, abnormal: Tensor, folds: Tensor, wrong: float) -> Tensor:
    """(pads, FOLDS + 1, steps) positions, without each fold in turn and then from all labels.

    Each is the mean of the places that the labels leave open, and so midway where they say nothing. `abnormal` is the
    (pads, N) verdicts. An abnormal one tells of a pad only if its label puts every other pad plainly in range.
    """
    first, last = (chart.blend(end) @ chart.abnormal.unsqueeze(-1) for end in spans.ends(chart.steps))
    in_doubt = (~spans.given | ((first + last).squeeze(-1) > 0)).long()
    telling = spans.exact & (~abnormal | (in_doubt.sum(0) == in_doubt))
    kept = (folds != torch.arange(FOLDS + 1).unsqueeze(1)).double()
    limits, outwards = chart.midpoints.repeat(1, FOLDS + 1, 1), chart.abnormal.diff()
    for pad, step in outwards.nonzero().tolist():
        places, position = step + (torch.arange(PLACES).double() + 0.5) / PLACES, spans.centre[pad].unsqueeze(1)
        against = ((position - places) * outwards[pad, step] > 0) != abnormal[pad].unsqueeze(1)
        against &= telling[pad].unsqueeze(1) & (position > step) & (position < step + 1)
        limits[pad, :, step] = (kept @ against.double() * torch.logit(torch.tensor(wrong))).softmax(1) @ places
    return limits
