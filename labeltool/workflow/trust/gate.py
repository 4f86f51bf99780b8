"""Decide whether a version may go on the rig."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from labeltool.errors import DamagedModelError, StoreError
from labeltool.profiles import Profile
from labeltool.records import Call, Progress, Specimen, Verdict, unheard
from labeltool.stats.agreement import Agreement
from labeltool.store import evidence, pushes, rules, specimens, versions
from labeltool.store.reports import HeldOut
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, predict, retrain
from labeltool.workflow.preparing import prepared
from labeltool.workflow.trust import ruling, sample
from labeltool.workflow.trust.ruling import Fault, Ruling
from labeltool.workflow.trust.sample import Case

UNSURE_LOOKED_AT = 20


@dataclass(frozen=True)
class Change:
    """A test specimen on which the candidate and the live model differ."""

    specimen: Specimen
    live: Verdict
    candidate: Verdict


@dataclass(frozen=True)
class Gate:
    candidate: str
    profile: Profile
    ruling: Ruling
    unseen: Agreement
    """On the fair sample, each specimen judged by a model that never saw its family."""
    missed: list[Specimen]
    """Among those."""
    tested: Agreement
    """On the test set alone."""
    live: Agreement | None
    """The model on the rig, on the test set, unless there is none, it is damaged, or it is the candidate."""
    changes: list[Change]
    """New misses first."""

    @property
    def passes(self) -> bool:
        return self.ruling.status == "passed"

    @property
    def summary(self) -> str:
        found, shown = self.ruling, ruling.what_is_shown(self.profile, self.ruling)
        if found.faults:
            return f"Blocked. That is because {ruling.why_blocked(found)}"
        if not found.lacking:
            good, unsure = ruling.named(self.profile, Verdict.NORMAL), self.unseen.share(Verdict.NORMAL, Verdict.UNSURE)
            return f"Passed. {shown} It left {unsure} {good} for a person to read."
        said = [f"Not proven yet. {shown} To pass, it needs {ruling.more_of(self.profile, found.lacking)}."]
        if found.missed:
            said.append("A retrain with more labels may miss fewer, and so need fewer.")
        if found.unjudged:
            said.append(f"{found.unjudged:,} labels do not count, since it has learned from them or from their group.")
        return " ".join(said)


def assess(workspace: Workspace, candidate: str, progress: Progress = unheard) -> Gate:
    chosen, on_rig = retrain.tested_specimens(workspace), predict.on_rig(workspace)
    calls, before = retrain.calls_on(workspace, candidate, chosen, progress), None
    if on_rig and on_rig != candidate:
        with suppress(DamagedModelError):  # It must not stand in the way of its own replacement.
            before = retrain.calls_on(workspace, on_rig, chosen, progress)
    tested, live = retrain.agreement(chosen, calls), None if before is None else retrain.agreement(chosen, before)
    cases = sample.fair_sample(workspace)
    unseen = calls | _unseen_calls(
        workspace, candidate, [one for one in cases if one.specimen_id not in calls], progress
    )
    found = rule_on(workspace, cases, unseen)
    if live and (worse := _worse(workspace, tested, live)):
        found = found.model_copy(update={"faults": (worse, *found.faults)})
    if found.status == "passed":
        with suppress(StoreError):  # With a full disk, they can still look at the page.
            evidence.note_pass(workspace, candidate)
    return Gate(
        candidate=candidate,
        profile=workspace.profile,
        ruling=found,
        unseen=ruling.agreement_on(cases, unseen),
        missed=specimens.load(workspace, [case.specimen_id for case in ruling.missed_among(cases, unseen)]),
        tested=tested,
        live=live,
        changes=_changes(chosen, before or {}, calls),
    )


def rule_on(workspace: Workspace, cases: Sequence[Case], calls: Mapping[int, Call]) -> Ruling:
    """Under today's rules. `calls` are by specimen id."""
    unsure = [one for one, call in calls.items() if call.verdict == Verdict.UNSURE][:UNSURE_LOOKED_AT]
    problems = Counter(prepared(workspace, one.photos[0]).problem for one in specimens.load(workspace, unsure))
    spoiled = next((problem for problem, _ in problems.most_common(1)), None)
    return ruling.rule_on(rules.load(workspace), workspace.profile, cases, calls, spoiled)


def held_out_calls(held: HeldOut, chosen: Sequence[Specimen]) -> dict[int, Call]:
    """By specimen id. A family that has since come to span two folds was seen by both models, and has none."""
    folds = defaultdict(set)
    for one in chosen:
        folds[one.family].add(held.folds.get(one.id))
    apart = (one for one in chosen if len(folds[one.family] - {None}) == 1)
    return predict.worst_calls(
        (one for one in apart if all(photo.id in held.calls for photo in one.photos)), held.calls
    )


def _unseen_calls(workspace: Workspace, version: str, cases: Sequence[Case], progress: Progress) -> dict[int, Call]:
    """The version's own call where it has not learned from the family, and otherwise that of a refit."""
    if not cases:
        return {}
    taught = evidence.families_of(workspace, versions.bundle(workspace, version).manifest.label_ids)
    known = set(taught.values())
    new = specimens.load(workspace, [case.specimen_id for case in cases if case.family not in known])
    families = known & {case.family for case in cases}
    seen = specimens.load(workspace, [one for one in taught if taught[one] in families])
    refitted = (
        held_out_calls(background.report_on(workspace, version, HeldOut, "hold_out", progress), seen) if seen else {}
    )
    return refitted | retrain.calls_on(workspace, version, new, progress)


def _worse(workspace: Workspace, tested: Agreement, live: Agreement) -> Fault | None:
    """A model that leaves most photos to people misses none. So one that is unproven and over a limit sets no bar."""
    last = pushes.last(workspace)
    unproven = last is None or last.trial or last.version == versions.CHART
    faults = ruling.faults_of(rules.load(workspace), workspace.profile, live, few=False)
    if tested.missed.count <= live.missed.count or (unproven and any(faults)):
        return None
    bad = ruling.named(workspace.profile, Verdict.ABNORMAL)
    return Fault(
        limit="worse",
        because=f"it misses more {bad} than the model on the rig: {tested.missed.count} against {live.missed.count}",
        remedy=f"Look for wrong labels in Review, and label more {bad} like the missed ones.",
    )


def _changes(chosen: Sequence[Specimen], before: Mapping[int, Call], after: Mapping[int, Call]) -> list[Change]:
    def harm(change: Change) -> tuple[bool, bool]:
        label = change.specimen.label and change.specimen.label.verdict
        return change.candidate == Verdict.NORMAL != label, change.candidate != label

    pairs = (Change(one, before[one.id].verdict, after[one.id].verdict) for one in chosen if one.id in before)
    return sorted((change for change in pairs if change.live != change.candidate), key=harm, reverse=True)
