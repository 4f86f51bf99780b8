"""A lot's controls over time, for a Levey-Jennings chart."""

from dataclasses import dataclass
from statistics import fmean, stdev

from labeltool.stats.control import LEAST_VALUES, Baseline, westgard
from labeltool.store import controls
from labeltool.store.controls import Control
from labeltool.store.lots import Lot
from labeltool.store.tickets import ControlKind
from labeltool.store.workspace import Workspace

RUNS_SHOWN = 90


@dataclass(frozen=True)
class Run:
    control: Control
    value: float
    broken: list[str]
    """Westgard's rules."""


@dataclass(frozen=True)
class Series:
    runs: list[Run]
    baseline: Baseline | None
    """From the first runs that passed, once there are enough. It then stays fixed, so that a drift shows."""


def series(workspace: Workspace, lot: Lot, kind: ControlKind, pad: str | None) -> Series:
    """Of a pad's place on its row of the chart, where the first swatch is 1, or, with no pad, of the model's score."""
    first = [value for _, value in _values(controls.earliest_passed(workspace, lot, kind, count=LEAST_VALUES), pad)]
    baseline = Baseline(fmean(first), stdev(first)) if len(first) == LEAST_VALUES else None
    shown = _values(controls.latest(workspace, lot, kind, count=RUNS_SHOWN), pad)
    broken = westgard([value for _, value in shown], baseline) if baseline else [[] for _ in shown]
    return Series([Run(*one, rules) for one, rules in zip(shown, broken, strict=True)], baseline)


def _values(taken: list[Control], pad: str | None) -> list[tuple[Control, float]]:
    """A photo in which the pad was not found has no value."""
    read = [(control, control.reading) for control in taken if control.reading]
    if pad is None:
        return [(control, reading.score) for control, reading in read]
    return [(control, one.position + 1) for control, reading in read for one in reading.pads if one.name == pad]
