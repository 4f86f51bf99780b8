"""Can the background alone predict the label?"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from labeltool.profiles import Area
from labeltool.records import Rgb
from labeltool.store.reports import Shortcut
from labeltool.vision import geometry
from labeltool.vision.colour import to_lab
from labeltool.vision.foreground import SIDE, foreground

GRID = 16
FOLDS = 5
FEWEST = 2 * FOLDS
"""Families of each verdict."""
MOSTLY_CLEAR = 0.03
"""A cell is background if the thing covers it in fewer than this share of the photos."""
ALARM_AUROC, ALARM_CHANCE = 0.75, 1e-4
NEARLY_AS_TELLING = 0.9


class UncheckableError(Exception):
    """The message says why."""


def background_check(pictures: Sequence[Rgb], abnormal: NDArray[np.bool_], families: NDArray[np.int64]) -> Shortcut:
    if min(len(set(families[abnormal])), len(set(families[~abnormal]))) < FEWEST:
        raise UncheckableError(f"The check for shortcuts needs {FEWEST} unrelated specimens of each verdict.")
    background = _background(pictures)
    traits = np.stack([_traits(picture) for picture in pictures])
    scores = cross_val_predict(
        make_pipeline(StandardScaler(), RidgeClassifier(alpha=100, class_weight="balanced")),
        traits[:, background].reshape(len(traits), -1),
        abnormal,
        groups=families,
        cv=StratifiedGroupKFold(FOLDS),
        method="decision_function",
    )
    test, pairs = (
        mannwhitneyu(scores[abnormal], scores[~abnormal], alternative="greater"),
        abnormal.sum() * (~abnormal).sum(),
    )
    auroc = float(test.statistic / pairs)
    alarming = auroc >= ALARM_AUROC and test.pvalue <= ALARM_CHANCE
    telling = abs(2 * mannwhitneyu(traits[abnormal], traits[~abnormal]).statistic / pairs - 1).max(axis=-1)
    area = _best_area(np.where(background, telling, -np.inf)) if alarming else None
    return Shortcut(auroc=auroc, area=area, background=background.tolist())


def _background(pictures: Sequence[Rgb]) -> NDArray[np.bool_]:
    """(GRID, GRID)."""
    things = [thing for picture in pictures if (thing := foreground(picture)) is not None]
    if len(things) > len(pictures) / 2:
        covered = np.reshape(things, (len(things), GRID, SIDE // GRID, GRID, SIDE // GRID)).any(axis=(2, 4))
        if (clear := covered.mean(axis=0) < MOSTLY_CLEAR).any():
            return clear
    raise UncheckableError("These photos have no background to tell from the part, so it was not checked.")


def _traits(picture: Rgb) -> NDArray[np.float64]:
    """(GRID, GRID, 4): each cell's colour, and the spread of its lightness."""
    cells = to_lab(geometry.resize(picture, (SIDE, SIDE)).astype(float)).reshape(GRID, SIDE // GRID, GRID, -1, 3)
    return np.dstack([cells.mean(axis=(1, 3)), cells[..., 0].std(axis=(1, 3))])


def _best_area(telling: NDArray[np.float64]) -> Area:
    """The largest box of background around the most telling cell, in which the cells tell nearly as much."""
    row, column = np.unravel_index(telling.argmax(), telling.shape)
    boxes = [
        (left, top, right, bottom)
        for left in range(column + 1)
        for right in range(column + 1, GRID + 1)
        for top in range(row + 1)
        for bottom in range(row + 1, GRID + 1)
        if telling[top:bottom, left:right].mean() >= NEARLY_AS_TELLING * telling.max()
    ]
    left, top, right, bottom = max(boxes, key=lambda box: (box[2] - box[0]) * (box[3] - box[1]))
    return left / GRID, top / GRID, right / GRID, bottom / GRID
