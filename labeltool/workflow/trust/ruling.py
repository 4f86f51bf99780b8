"""What the evidence shows of a model under the lab's rules, and the same in a technician's words."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from typing import Literal

from labeltool.profiles import Profile
from labeltool.records import Call, Record, Verdict
from labeltool.stats.agreement import Agreement, Share
from labeltool.stats.bounds import cases_to_show, upper_bound
from labeltool.store.rules import Rules
from labeltool.workflow.trust.sample import LABELS, Case, worth

Status = Literal["passed", "trial", "blocked"]
Limit = Literal["missed", "false alarms", "unsure", "worse"]

NOUNS = {
    "part": {Verdict.NORMAL: "good part", Verdict.ABNORMAL: "bad part"},
    "cartridge": {Verdict.NORMAL: "normal sample", Verdict.ABNORMAL: "abnormal sample"},
}


class Fault(Record):
    limit: Limit
    because: str
    remedy: str


class Ruling(Record):
    have: dict[Verdict, int]
    """What the judged cases count as."""
    missed: int
    lacking: dict[Verdict, int]
    """Further labels needed, if none of them is missed."""
    unjudged: int
    """Cases on which no model that had not seen their group could be had."""
    faults: tuple[Fault, ...]

    @property
    def status(self) -> Status:
        return "blocked" if self.faults else "trial" if self.lacking else "passed"

    @property
    def bound(self) -> float:
        """With 90% confidence, the miss rate is under this."""
        return upper_bound(self.missed, self.have[Verdict.ABNORMAL])


def named(profile: Profile, verdict: Verdict, count: int = 2) -> str:
    noun = NOUNS[profile.kind][verdict]
    return noun if count == 1 else f"{noun}s"


def needed(limits: Rules, missed: int = 0) -> dict[Verdict, int]:
    to_prove = cases_to_show(limits.most_missed, missed)
    return {Verdict.ABNORMAL: max(limits.fewest_tests, to_prove), Verdict.NORMAL: limits.fewest_tests}


def short_of(need: Mapping[Verdict, int], have: Mapping[Verdict, int]) -> dict[Verdict, int]:
    return {verdict: count - have[verdict] for verdict, count in need.items() if have[verdict] < count}


def agreement_on(cases: Sequence[Case], calls: Mapping[int, Call]) -> Agreement:
    judged = [case for case in cases if case.specimen_id in calls]
    return Agreement.of([case.verdict for case in judged], [calls[case.specimen_id] for case in judged])


def missed_among(cases: Sequence[Case], calls: Mapping[int, Call]) -> list[Case]:
    passed = {specimen_id for specimen_id, call in calls.items() if call.verdict == Verdict.NORMAL}
    return [case for case in cases if case.verdict == Verdict.ABNORMAL and case.specimen_id in passed]


def rule_on(
    limits: Rules, profile: Profile, cases: Sequence[Case], calls: Mapping[int, Call], spoiled: str | None = None
) -> Ruling:
    """`calls` are by specimen id. `spoiled` is what is wrong with most of the unsure photos, if anything is."""
    judged, missed = [case for case in cases if case.specimen_id in calls], set(missed_among(cases, calls))
    have = {verdict: worth((case for case in judged if case not in missed), verdict) for verdict in LABELS}
    have[Verdict.ABNORMAL] += len(missed)
    few = bool(short_of(needed(limits), have))
    return Ruling(
        have=have,
        missed=len(missed),
        lacking=short_of(needed(limits, len(missed)), have),
        unjudged=len(cases) - len(judged),
        faults=tuple(faults_of(limits, profile, agreement_on(judged, calls), few=few, spoiled=spoiled)),
    )


def faults_of(
    limits: Rules, profile: Profile, result: Agreement, *, few: bool, spoiled: str | None = None
) -> Iterator[Fault]:
    """With `few` labels, only a rate whose whole interval is over its limit counts: a person confirms a trial."""

    def is_over(share: Share, limit: float) -> bool:
        return bool(share.count) and (share.interval[0] if few else share.count / share.total) > limit

    good, bad = (named(profile, verdict) for verdict in LABELS)
    if is_over(result.missed, limits.most_missed):
        yield Fault(
            limit="missed",
            because=f"it called {result.missed} {bad} normal, and the limit is {limits.most_missed:.0%}",
            remedy=f"Check the labels of the missed photos on the Train page, and label more {bad} like them.",
        )
    if is_over(result.false_alarms, limits.most_false_alarms):
        yield Fault(
            limit="false alarms",
            because=f"it called {result.false_alarms} {good} abnormal, and the limit is {limits.most_false_alarms:.0%}",
            remedy=f"Label more {good}.",
        )
    # The rarer verdict could otherwise be left to people altogether.
    half = max(limits.most_unsure, 0.5)
    unsure = [(result.unsure, "photos", limits.most_unsure)]
    unsure += [(result.share(verdict, Verdict.UNSURE), named(profile, verdict), half) for verdict in LABELS]
    for share, what, limit in [one for one in unsure if is_over(one[0], one[2])][:1]:
        yield Fault(
            limit="unsure",
            because=f"it is unsure of {share} {what}, and the limit is {limit:.0%}",
            remedy=f"Most of those photos are spoiled: {spoiled}" if spoiled else _to_be_surer(profile),
        )


def _to_be_surer(profile: Profile) -> str:
    if profile.has_chart:
        return "Label more photos, with each pad's level or, better, its measured value."
    if profile.kind == "cartridge":
        return "On the Set-up page, box the pads and give them their levels. Or label more photos."
    return "Label more good and bad parts."


def why_blocked(ruling: Ruling) -> str:
    causes = ", and because ".join(fault.because for fault in ruling.faults)
    return f"{causes}. {' '.join(fault.remedy for fault in ruling.faults)}"


def more_of(profile: Profile, lacking: Mapping[Verdict, int]) -> str:
    return " and ".join(f"{count:,} more {named(profile, verdict, count)}" for verdict, count in lacking.items())


def what_is_shown(profile: Profile, ruling: Ruling) -> str:
    count = ruling.have[Verdict.ABNORMAL]
    bad = named(profile, Verdict.ABNORMAL, count)
    if count <= ruling.missed:
        return f"It has not yet caught any {named(profile, Verdict.ABNORMAL)} that it had not seen."
    return (
        f"It missed {ruling.missed or 'none'} of {count:,} {bad} that it had not seen, so we can be 90% sure that "
        f"it misses at most {ceil(100 * ruling.bound - 1e-9)} in 100."
    )
