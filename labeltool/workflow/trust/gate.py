"""Decide whether a version may go on the rig."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from labeltool.errors import DamagedModelError
from labeltool.records import Call, Progress, Specimen, Verdict, unheard
from labeltool.stats.agreement import Agreement
from labeltool.store import rules, specimens
from labeltool.store.rules import Rules
from labeltool.store.workspace import Workspace
from labeltool.workflow import predict, retrain

LABELS = (Verdict.NORMAL, Verdict.ABNORMAL)


@dataclass(frozen=True)
class Change:
    """A test specimen on which the candidate and the live model differ."""

    specimen: Specimen
    live: Verdict
    candidate: Verdict


@dataclass(frozen=True)
class Gate:
    candidate: str
    tested: Agreement
    live: Agreement | None
    """The model on the rig, on the same specimens, unless there is none, it is damaged, or it is the candidate."""
    folded: Agreement | None
    """Grouped cross-validation on the training labels, where the test labels are too few."""
    lacking: dict[Verdict, int]
    """Test labels still needed."""
    faults: list[str]
    changes: list[Change]
    """New misses first."""

    @property
    def passes(self) -> bool:
        return not self.faults and not self.lacking

    @property
    def summary(self) -> str:
        if self.faults:
            return f"Blocked. {' '.join(self.faults)}"
        if self.lacking:
            needed = " and ".join(f"{count} more {verdict}" for verdict, count in self.lacking.items())
            return f"Too few test labels. The test set needs {needed}."
        return f"Passed. {self.candidate} is within the limits on {self.tested.right.total} test specimens."


def assess(workspace: Workspace, candidate: str, progress: Progress = unheard) -> Gate:
    limits, chosen, on_rig = rules.load(workspace), retrain.tested_specimens(workspace), predict.on_rig(workspace)
    calls = retrain.calls_on(workspace, candidate, chosen, progress)
    before = None
    if on_rig and on_rig != candidate:
        with suppress(DamagedModelError):  # It must not stand in the way of its own replacement.
            before = retrain.calls_on(workspace, on_rig, chosen, progress)
    tested, live = retrain.agreement(chosen, calls), None if before is None else retrain.agreement(chosen, before)
    have = {Verdict.NORMAL: tested.false_alarms.total, Verdict.ABNORMAL: tested.missed.total}
    lacking = {verdict: limits.fewest_tests - count for verdict, count in have.items() if count < limits.fewest_tests}
    folded = cross_validated(workspace, candidate) if lacking else None
    faults = faults_of(limits, tested, live, folded, few=bool(lacking))
    return Gate(candidate, tested, live, folded, lacking, faults, _changes(chosen, before or {}, calls))


def cross_validated(workspace: Workspace, version: str) -> Agreement | None:
    training = specimens.labelled(workspace, "train", most=retrain.MOST_TESTED)
    calls = retrain.held_out_calls(workspace, version, training)
    return retrain.agreement(training, calls) if calls else None


def faults_of(
    limits: Rules, tested: Agreement, live: Agreement | None, folded: Agreement | None, *, few: bool
) -> list[str]:
    """With `few` test labels, only a rate whose whole interval is over its limit counts: a person confirms a trial."""
    faults = dict(_over_limits(limits, folded, "in cross-validation", clearly=True)) if folded else {}
    faults |= _over_limits(limits, tested, "on the test set", clearly=few)
    if live and tested.missed.count > live.missed.count:
        worse = (
            f"It misses more abnormals than the model on the rig: {tested.missed.count} against {live.missed.count}."
        )
        return [worse, *faults.values()]
    return list(faults.values())


def _over_limits(limits: Rules, result: Agreement, where: str, *, clearly: bool) -> Iterator[tuple[str, str]]:
    most = limits.most_missed, limits.most_false_alarms, limits.most_unsure
    rates = [(name, share, limit) for (name, share), limit in zip(result.errors.items(), most, strict=True)]
    if result.unsure.count <= limits.most_unsure * result.unsure.total:
        # The rarer verdict could otherwise be left to people altogether.
        rates += [(f"Unsure {one}s", result.share(one, Verdict.UNSURE), max(limits.most_unsure, 0.5)) for one in LABELS]
    for name, share, limit in rates:
        if share.count and (share.interval[0] if clearly else share.count / share.total) > limit:
            yield name, f"{name} {where}: {share}, over the limit of {limit:.0%}."


def _changes(chosen: Sequence[Specimen], before: Mapping[int, Call], after: Mapping[int, Call]) -> list[Change]:
    def harm(change: Change) -> tuple[bool, bool]:
        label = change.specimen.label and change.specimen.label.verdict
        return change.candidate == Verdict.NORMAL != label, change.candidate != label

    pairs = (Change(one, before[one.id].verdict, after[one.id].verdict) for one in chosen if one.id in before)
    return sorted((change for change in pairs if change.live != change.candidate), key=harm, reverse=True)
