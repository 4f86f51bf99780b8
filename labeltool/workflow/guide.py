"""The one goal, a model that passes the gate, and the one next step towards it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, sqrt
from typing import Literal

from labeltool.records import Progress, Verdict, unheard
from labeltool.store import evidence, pushes, rules
from labeltool.store.workspace import Workspace
from labeltool.workflow.create import BLANK_CARTRIDGE
from labeltool.workflow.trust import outlook, ruling, sample
from labeltool.workflow.trust.outlook import Outlook
from labeltool.workflow.trust.ruling import named
from labeltool.workflow.trust.sample import Case

Kind = Literal["set up", "bring", "label", "wait", "retrain", "blocked", "push", "done"]

LABELS_TO_TELL = 12
"""Drawn at random, before anything is said of how many bad ones the unlabelled photos hold."""
INSTALMENT = 8
USUAL_BAD, USUAL_WEIGHT = 0.25, 4
"""The share of abnormals that is assumed at first, and how many labels that guess is worth."""


@dataclass(frozen=True)
class Step:
    kind: Kind
    text: str
    tip: str = ""
    """A quicker way, or the reason."""

    def __str__(self) -> str:
        return f"{self.text} {self.tip}".strip()


@dataclass(frozen=True)
class Guide:
    goal: str
    have: dict[Verdict, int]
    need: dict[Verdict, int]
    """Labels that count for the gate."""
    step: Step


def look(workspace: Workspace, *, retry: bool = False) -> Guide:
    """It never waits: what needs a model is left to the worker, and may be a few labels behind."""
    limits, cases = rules.load(workspace), sample.fair_sample(workspace)
    have, need = sample.tally(cases), ruling.needed(limits)
    goal = (
        f"a model that is shown to miss at most {100 * limits.most_missed:g} in 100 "
        f"{named(workspace.profile, Verdict.ABNORMAL)}"
    )
    if workspace.profile == BLANK_CARTRIDGE and not cases and not evidence.count_unlabelled(workspace):
        return Guide(goal, have, need, Step("set up", "Set up the cartridge: photograph one, and box its pads."))
    if lacking := ruling.short_of(need, have):
        return Guide(goal, have, need, _gather(workspace, cases, lacking))
    job, found = outlook.refresh(workspace, retry=retry), outlook.latest(workspace)
    if found:
        need |= {verdict: found.counted[verdict] + count for verdict, count in found.ruling.lacking.items()}
    if job.state in ("failed", "cancelled"):
        return Guide(goal, have, need, Step("blocked", f"The labels could not be checked. {job.message}"))
    return Guide(goal, have, need, _after(workspace, found, cases, ruling.short_of(need, have)))


def up_to_date(workspace: Workspace, progress: Progress = unheard) -> Guide:
    """The same, waiting for the worker."""
    if not ruling.short_of(ruling.needed(rules.load(workspace)), sample.tally(sample.fair_sample(workspace))):
        outlook.bring_up_to_date(workspace, progress)
    return look(workspace)


def _after(workspace: Workspace, found: Outlook | None, cases: Sequence[Case], lacking: Mapping[Verdict, int]) -> Step:
    """The step once there are labels enough for a model that misses nothing."""
    if found is None or (found.ruling.status == "trial" and not lacking):
        return Step("wait", "Checking whether these labels are enough. You can carry on meanwhile.")
    if found.ruling.faults:
        return Step("blocked", f"Blocked because {ruling.why_blocked(found.ruling)}")
    if lacking:
        return replace(_after_misses(workspace, cases, lacking), tip=_why_more(workspace, found))
    shown = ruling.what_is_shown(workspace.profile, found.ruling)
    if found.version is None:
        return Step("retrain", "You can stop labelling: these labels are enough. Press Retrain on the Train page.")
    if pushes.in_full_use(workspace, found.version):
        return Step("done", f"You can stop: {found.version} passes, and is on the rig.", shown)
    return Step("push", f"You can stop: {found.version} passes. Push it to the rig on the Train page.", shown)


def _after_misses(workspace: Workspace, cases: Sequence[Case], lacking: Mapping[Verdict, int]) -> Step:
    """A model with more labels often catches what it missed, so there is no need to add them all at once."""
    if evidence.count_unlabelled(workspace) or max(lacking.values()) <= INSTALMENT:
        return _gather(workspace, cases, lacking)
    some = ruling.more_of(workspace.profile, {verdict: min(count, INSTALMENT) for verdict, count in lacking.items()})
    return Step("bring", f"Add or capture {some}, and look here again. It may take {sum(lacking.values()):,} in all.")


def _why_more(workspace: Workspace, found: Outlook) -> str:
    if found.ruling.unjudged:
        return (
            f"{found.ruling.unjudged:,} labels cannot count: a model is checked only on groups that it has not seen. "
            "A photo's group cannot be changed, so add new photos, of other groups or of none."
        )
    count = found.ruling.have[Verdict.ABNORMAL]
    bad = named(workspace.profile, Verdict.ABNORMAL)
    return (
        f"So far a model misses {found.ruling.missed} of {count:,} {bad}, so it takes more to prove the goal. "
        "A wrong label looks like a miss: after a retrain, the Train page shows which they are."
    )


def _gather(workspace: Workspace, cases: Sequence[Case], lacking: Mapping[Verdict, int]) -> Step:
    """Label on if the unlabelled photos probably hold what is lacking, and otherwise bring more."""
    profile, waiting = workspace.profile, evidence.count_unlabelled(workspace)
    drawn = [case.verdict == Verdict.ABNORMAL for case in cases if case.queued]
    bad = (sum(drawn) + USUAL_BAD * USUAL_WEIGHT) / (len(drawn) + USUAL_WEIGHT)
    shares = {Verdict.ABNORMAL: bad, Verdict.NORMAL: 1 - bad}
    slowest = max(lacking, key=lambda verdict: lacking[verdict] / shares[verdict])
    labels = ceil(lacking[slowest] / shares[slowest])
    known = f"{lacking[slowest]:,} {named(profile, slowest, lacking[slowest])}"
    source = "from a scrap bin" if (profile.kind, slowest) == ("part", Verdict.ABNORMAL) else "that you already know"
    if not waiting:
        more = ruling.more_of(profile, lacking)
        more = more if cases else more.replace(" more", "")
        return Step("bring", f"Add or capture {more}.", f"The quick way is to use ones {source}.")
    doubt = sqrt(bad * (1 - bad) / (len(drawn) + USUAL_WEIGHT)) if len(drawn) >= LABELS_TO_TELL else 0
    held = int(max(shares[slowest] - doubt, 0) * waiting)  # On the low side, to save a second trip.
    if held >= lacking[slowest]:
        mostly = f", to find {ruling.more_of(profile, lacking)}"
        tip = f"Quicker: add {known} {source}." if labels > 2 * lacking[slowest] else ""
        return Step("label", f"About {labels:,} more label{'s' if labels > 1 else ''}{mostly}.", tip)
    if len(drawn) < LABELS_TO_TELL and waiting >= sum(lacking.values()):
        tip = f"They may not hold enough. Quicker: add {known} {source}."
        return Step(
            "label", f"Label the {waiting:,} photos that wait, to find {ruling.more_of(profile, lacking)}.", tip
        )
    bring = lacking[slowest] - held
    return Step(
        "bring",
        f"Bring {bring:,} more {named(profile, slowest, bring)} {source}: "
        f"of the {lacking[slowest]:,} still needed, the unlabelled photos may hold {held or 'none'}.",
    )
