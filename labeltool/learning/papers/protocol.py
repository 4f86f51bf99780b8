"""The first paper's protocol: cross-validate, train several times from different first weights, and keep the best."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from labeltool.learning.papers.architectures import Layers
from labeltool.learning.papers.clock import Clock
from labeltool.learning.papers.settings import Settings
from labeltool.learning.papers.splits import Split, folds, hold_out
from labeltool.learning.papers.training import History, Training
from labeltool.records import Course, Example, Progress


def follow(
    start: Callable[[], Training], examples: Sequence[Example], settings: Settings, seed: int, progress: Progress
) -> tuple[Layers, Course, NDArray[np.float32]]:
    """`start` gives a new training each time. With nothing held out to choose by, there is only one run."""
    checks = folds(examples, settings.folds, seed)
    split = hold_out(examples, seed) if settings.hold_out else Split(examples)
    runs = settings.runs if split.held_out else 1
    clock = Clock((len(checks) + runs) * settings.epochs * settings.epoch_steps, progress)
    checked = [start().run(fold, clock, f"Fold {n} of {len(checks)}: ") for n, fold in enumerate(checks, 1)]
    histories: list[History] = []
    for number in range(1, runs + 1):
        training = start()
        history = training.run(split, clock, f"Run {number} of {runs}: " if runs > 1 else "")
        if all(history.validation_loss[-1] < earlier.validation_loss[-1] for earlier in histories):
            best = training.layers
        histories.append(history)
    return best, _course(checked, histories), _held_out(len(examples), [split, *checks], [histories[0], *checked])


def _held_out(count: int, splits: Sequence[Split], histories: Sequence[History]) -> NDArray[np.float32]:
    """Give it the first run, not the best, which the held-out labels themselves chose."""
    logits = np.full(count, np.nan, np.float32)
    for split, history in zip(splits, histories, strict=True):
        logits[list(split.places)] = history.logits
    return logits


def _course(checked: Sequence[History], runs: Sequence[History]) -> Course:
    return Course(
        training_loss=_by_epoch(run.training_loss for run in runs),
        validation_loss=_by_epoch(run.validation_loss for run in runs),
        fold_accuracies=tuple(fold.accuracy[-1] for fold in checked),
        run_accuracies=tuple(run.accuracy[-1] for run in runs if run.accuracy),
    )


def _by_epoch(curves: Iterable[Sequence[float]]) -> tuple[float, ...]:
    return tuple(map(fmean, zip(*curves, strict=True)))
