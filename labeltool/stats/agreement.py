"""How well a model's verdicts agree with people's labels.

The tests hold these figures to SciPy's and scikit-learn's, which would take the Train page a second to load.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist
from typing import Self

import numpy as np

from labeltool.records import Call, Verdict

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    def __str__(self) -> str:
        return f"{self.count} of {self.total}"

    @property
    def span(self) -> str:
        low, high = self.interval
        return f"{low:.0%} to {high:.0%}"

    @property
    def with_interval(self) -> str:
        return f"{self} ({self.span})"

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval. With no cases, anything is possible."""
        if not self.total:
            return 0.0, 1.0
        middle = self.count + Z**2 / 2
        reach = Z * sqrt(self.count * (1 - self.count / self.total) + Z**2 / 4)
        return max(0, (middle - reach) / (self.total + Z**2)), min(1, (middle + reach) / (self.total + Z**2))


@dataclass(frozen=True)
class Roc:
    false_alarm_rates: list[float]
    catch_rates: list[float]
    area: float

    @classmethod
    def of(cls, abnormal: Sequence[bool], scores: Sequence[float]) -> Self:
        """A point for each distinct score, from the highest down."""
        _, steps = np.unique(np.negative(scores), return_inverse=True)
        counts = (np.bincount(steps, np.equal(abnormal, kind)) for kind in (False, True))
        alarms, catches = (np.r_[0, count.cumsum() / count.sum()] for count in counts)
        return cls(alarms.tolist(), catches.tolist(), float(np.trapezoid(catches, alarms)))


@dataclass(frozen=True)
class Agreement:
    confusion: Counter[tuple[Verdict, Verdict]]
    """Counts by (label, model's verdict)."""
    roc: Roc | None
    """None unless both classes are present."""

    @classmethod
    def of(cls, labels: Sequence[Verdict], readings: Sequence[Call]) -> Self:
        confusion = Counter(zip(labels, (reading.verdict for reading in readings), strict=True))
        if len(set(labels)) < 2:
            return cls(confusion, None)
        return cls(confusion, Roc.of([label == Verdict.ABNORMAL for label in labels], [r.score for r in readings]))

    @property
    def missed(self) -> Share:
        """Abnormal, and called normal."""
        return self.share(Verdict.ABNORMAL, Verdict.NORMAL)

    @property
    def false_alarms(self) -> Share:
        return self.share(Verdict.NORMAL, Verdict.ABNORMAL)

    @property
    def unsure(self) -> Share:
        count = sum(n for (_, said), n in self.confusion.items() if said == Verdict.UNSURE)
        return Share(count, self.confusion.total())

    @property
    def errors(self) -> dict[str, Share]:
        return {"Missed abnormals": self.missed, "False alarms": self.false_alarms, "Unsure": self.unsure}

    @property
    def right(self) -> Share:
        return Share(sum(n for (label, said), n in self.confusion.items() if label == said), self.confusion.total())

    def share(self, label: Verdict, said: Verdict) -> Share:
        return Share(self.confusion[label, said], sum(n for (of, _), n in self.confusion.items() if of == label))
