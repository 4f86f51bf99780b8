"""Which examples each training learns from and is judged on. Copies are made afterwards, so none crosses a split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.model_selection import StratifiedGroupKFold

from labeltool.records import Example

HELD_OUT_ONE_IN = 5


@dataclass(frozen=True)
class Split:
    taught: Sequence[Example]
    held_out: Sequence[Example] = ()
    places: Sequence[int] = ()
    """Where those held out stand among all the examples."""


def folds(examples: Sequence[Example], count: int, seed: int) -> list[Split]:
    """Families stay whole. There are fewer folds, or none, when the rarer class has too few families to go round."""
    count = min(count, _rarer_families(examples))
    if count < 2:
        return []
    abnormal, families = [one.abnormal for one in examples], [one.family for one in examples]
    sides = StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(abnormal, abnormal, families)
    splits = [Split([examples[i] for i in taught], [examples[i] for i in out], out.tolist()) for taught, out in sides]
    return [split for split in splits if split.held_out and _rarer_families(split.taught)]


def hold_out(examples: Sequence[Example], seed: int) -> Split:
    """Set a fifth aside, unless the rarer class cannot spare it. One large family can make a fold far more."""
    splits = folds(examples, HELD_OUT_ONE_IN, seed) if _rarer_families(examples) >= HELD_OUT_ONE_IN else []
    return next(
        (split for split in splits if _rarer_families(split.held_out) and _teaches_most(split)), Split(examples)
    )


def _teaches_most(split: Split) -> bool:
    taught, held_out = (Counter(one.abnormal for one in side) for side in (split.taught, split.held_out))
    return taught >= held_out


def _rarer_families(examples: Sequence[Example]) -> int:
    return min(len({one.family for one in examples if one.abnormal == abnormal}) for abnormal in (False, True))
