"""How well two readers agree, when neither is the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from labeltool.records import Verdict
from labeltool.stats.agreement import Share, Z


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
    """None where it says nothing: when either reader only ever gives one verdict.

    The variance is that of Fleiss, Cohen and Everitt (1969). The tests hold it to statsmodels', which is slow to load.
    """
    counts = np.asarray(table, float)
    if counts.sum() in (*counts.sum(axis=0), *counts.sum(axis=1)):
        return None
    shares = counts / counts.sum()
    first, second = shares.sum(axis=1), shares.sum(axis=0)
    chance = first @ second
    kappa = (shares.trace() - chance) / (1 - chance)
    effects = np.eye(len(shares)) - np.add.outer(second, first) * (1 - kappa)
    variance = np.cov(effects.ravel(), aweights=shares.ravel(), ddof=0) / counts.sum() / (1 - chance) ** 2
    low, high = np.clip(kappa + np.array([-Z, Z]) * np.sqrt(variance), -1, 1).tolist()
    return Kappa(float(kappa), (low, high))
