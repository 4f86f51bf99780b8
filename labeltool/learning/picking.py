"""Choose which photos a person should label next."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

_LOTTERY = 30
"""About one photo in this many draws a ticket worth having. Variety decides among those."""


class Reason(StrEnum):
    ODD = "it may show the model something new"
    VARIED = "it is unlike those labelled so far"
    UNCERTAIN = "the model is least sure of it"
    SAMPLED = "it was drawn by chance, to keep the labels like the rest"


@dataclass(frozen=True)
class Pick:
    index: int
    reason: Reason


def pick(
    embeddings: NDArray, oddness: NDArray, taken: NDArray[np.bool_], count: int, *, scores: NDArray | None = None
) -> list[Pick]:
    """Up to `count` photos that are not `taken` (labelled, or on someone's screen), the most useful first.

    `scores` are the model's probabilities of abnormal. Leave them out until both verdicts have a few labels.
    """
    count = min(count, int((~taken).sum()))
    if count <= 0:
        return []
    spread = _Spread(embeddings, taken)
    odd = (oddness.argsort().argsort() + 1) / len(oddness)
    typical = 1 - 0.9 * odd
    rng, picks = np.random.default_rng(int(taken.sum())), []
    for turn in range(int(taken.sum()), int(taken.sum()) + count):
        if scores is not None and turn % 2:  # From borderline photos alone, a model misplaces its threshold.
            reason, worth = Reason.SAMPLED, rng.random(len(taken)) ** _LOTTERY + 1e-3
        elif scores is not None:
            reason, worth = Reason.UNCERTAIN, np.minimum(scores, 1 - scores) + 1e-6
        elif turn % 2:  # Odd photos alone could all be bad, and the model needs good ones to measure from.
            reason, worth = Reason.VARIED, typical
        else:
            reason, worth = Reason.ODD, odd**4
        picks.append(Pick(spread.take(worth), reason))
    return picks


class _Spread:
    """Keeps picks apart: a photo's worth shrinks as it nears one already taken, to nothing for a duplicate."""

    def __init__(self, embeddings: NDArray, taken: NDArray[np.bool_]) -> None:
        self._points = embeddings - embeddings.mean(axis=0)
        self._norms = (self._points**2).sum(axis=1)
        self._free = ~taken
        self._gaps = np.full(len(taken), self._norms.mean())
        for indices in np.array_split(np.flatnonzero(taken), taken.sum() // 256 + 1):
            self._approach(indices)

    def take(self, worth: NDArray) -> int:
        index = int(np.where(self._free, worth * self._gaps, -1).argmax())
        self._free[index] = False
        self._approach(np.array([index]))
        return index

    def _approach(self, indices: NDArray) -> None:
        squares = self._norms[:, None] + self._norms[indices] - 2 * self._points @ self._points[indices].T
        self._gaps = np.minimum(self._gaps, squares.min(axis=1, initial=np.inf).clip(0))
