"""How well two readers agree, when neither is the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from labeltool.records import Verdict
from labeltool.stats.agreement import Share


@dataclass(frozen=True)
class Kappa:
    value: float
    interval: tuple[float, float]
    """95%."""


@dataclass(frozen=True)
class Concord:
    """Unsure and unreadable stay in the counts, and never agree with normal or abnormal."""

    pairs: int
    kappa: Kappa | None
    positive: Share
    """Of those that the first reader called abnormal, the second did too."""
    negative: Share

    @classmethod
    def of(cls, pairs: Sequence[tuple[Verdict, Verdict]]) -> Self:
        table, place = np.zeros((3, 3), int), {Verdict.ABNORMAL: 0, Verdict.NORMAL: 1}
        for first, second in pairs:
            table[place.get(first, 2), place.get(second, 2)] += 1
        positive, negative = (Share(int(table[row, row]), int(table[row].sum())) for row in (0, 1))
        return cls(len(pairs), cohens_kappa(table), positive, negative)


def cohens_kappa(table: ArrayLike) -> Kappa | None:
    """None where it says nothing: when either reader only ever gives one verdict."""
    from statsmodels.stats import inter_rater

    counts = np.asarray(table, float)
    if counts.sum() in (*counts.sum(axis=0), *counts.sum(axis=1)):
        return None
    with np.errstate(divide="ignore", invalid="ignore"):
        found = inter_rater.cohens_kappa(counts)
    low, high = np.nan_to_num([found.kappa_low, found.kappa_upp], nan=found.kappa).clip(-1, 1).tolist()
    return Kappa(float(found.kappa), (low, high))
