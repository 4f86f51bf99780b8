"""The fair sample: the labels by which the gate judges a model, and how much each counts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from labeltool.records import Split, Verdict
from labeltool.store import evidence
from labeltool.store.evidence import Sampled
from labeltool.store.workspace import Workspace
from labeltool.workflow.retrain import MOST_TESTED

LABELS = (Verdict.NORMAL, Verdict.ABNORMAL)
AMPLE = 150
"""With this many test labels of each verdict, the training labels would add too little to be worth the refits."""


@dataclass(frozen=True)
class Case:
    specimen_id: int
    family: int
    verdict: Verdict
    queued: bool
    weight: float
    """What it adds to the evidence when the model gets it right, from 0 to 1. A miss always counts in full."""


def fair_sample(workspace: Workspace) -> list[Case]:
    tested = _cases(workspace, "test")
    return tested if _is_ample(tested) else [*tested, *_cases(workspace, "train")]


def needs_refits(workspace: Workspace) -> bool:
    return not _is_ample(_cases(workspace, "test"))


def tally(cases: Sequence[Case]) -> dict[Verdict, int]:
    return {verdict: worth(cases, verdict) for verdict in LABELS}


def worth(cases: Iterable[Case], verdict: Verdict) -> int:
    """How many specimens of this verdict these count as."""
    return int(sum(case.weight for case in cases if case.verdict == verdict) + 1e-9)


def _is_ample(tested: Sequence[Case]) -> bool:
    return min(tally(tested).values()) >= AMPLE


def _cases(workspace: Workspace, split: Split) -> list[Case]:
    return list(weigh(evidence.sampled(workspace, split, most=MOST_TESTED)))


def weigh(sampled: Sequence[Sampled]) -> Iterator[Case]:
    """Give the blind readings among these, which are in the order of their labels, their weights.

    Copies of one picture count as one. And a label given with a suggestion, as in the grid, takes its photo out of
    the draw, with any miss that it hides. So what is drawn later counts by a normal-looking photo's chance of having
    stayed in.
    """
    copies = Counter(one.family for one in sampled if one.verdict in LABELS and not one.grouped)
    stayed, taken_out = sum(one.queued and one.verdict == Verdict.NORMAL for one in sampled), 0
    for one in sampled:
        if one.verdict is None:
            taken_out += one.queued
        elif one.verdict in LABELS:
            at_risk = one.queued and taken_out and one.verdict == Verdict.ABNORMAL
            chance = stayed / (stayed + taken_out) if at_risk else 1
            yield Case(one.id, one.family, one.verdict, one.queued, chance / (1 if one.grouped else copies[one.family]))
