"""Choose what each person labels next. The worker works out the order, and nobody waits for it.

Until a model has passed the gate, labels must also be evidence: they come with no suggestion, and mostly at random.
"""

from collections.abc import Collection
from itertools import cycle, islice
from math import ceil

from pydantic import Field

from labeltool.records import Progress, Record, Specimen, Split, Verdict, unheard
from labeltool.store import evidence, labels, photos, queue, rules, specimens, turns
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, predict, retrain
from labeltool.workflow.cards import Card, make_card
from labeltool.workflow.preparing import prepare_missing
from labeltool.workflow.trust import ruling

POOL = 1000
"""Unlabelled specimens that are weighed at a time, drawn at random. It bounds the work, however many there are."""
RANKED = 100
LABELS_A_REFRESH = 8
WHILE_PROVING = ("ranked", "random", "test", "ranked", "random")
ONCE_PROVEN = ("ranked", "ranked", "test", "ranked", "ranked")
DRAWN = "it was drawn at random, so that its label counts for the gate"
TESTED = "it is kept back to test models"
CLAIM_S = 90
"""Longer than the minute for which a browser may hold back a hidden tab's timers."""


class Wanted(Record):
    holder: str = Field(max_length=64)
    """Names one browser tab."""
    count: int = Field(ge=0, le=100)
    ahead: tuple[int, ...] = ()
    """Specimens that it holds and has yet to answer."""
    held: tuple[int, ...] = ()
    """Specimens that it must not be given."""


class Deal(Record):
    cards: tuple[Card, ...]
    more: int
    """How many are left besides these and those held."""
    lost: tuple[int, ...]
    """Held, but since taken or labelled by someone else."""
    share: int
    """The most that it should hold, so that everyone has some."""
    order: str | None
    """Changes when the order does."""
    pending: bool
    """No order has been worked out for these photos yet, so they come at random."""
    proving: bool
    """No model has passed the gate yet."""


def deal(workspace: Workspace, wanted: Wanted, *, alike: bool = False) -> Deal:
    """The most useful photos with test photos mixed in or, for the grid, photos that look `alike`."""
    refresh(workspace)
    with workspace.db.writing():
        lost = queue.claim(workspace, wanted.holder, wanted.ahead, seconds=CLAIM_S)
        share = ceil(queue.count_waiting(workspace) / queue.count_holders(workspace))
        count = max(0, min(wanted.count, share - len(wanted.ahead) + len(lost)))
        if alike:
            reasons: dict[int, str | None] = dict.fromkeys(queue.alike(workspace, count=count, held=wanted.held))
            turns.note(workspace, reasons, "picked")
        else:
            reasons = _mixed(workspace, count, wanted.held)
        queue.claim(workspace, wanted.holder, [*wanted.ahead, *reasons], seconds=CLAIM_S)
        more = queue.count_waiting(workspace, held=[*wanted.held, *reasons])
        chosen, second = specimens.load(workspace, list(reasons)), queue.for_second_opinion(workspace, reasons)
    proving = not evidence.has_passed(workspace)
    return Deal(
        cards=_cards(workspace, chosen, reasons, second, suggest=alike or not proving),
        more=more,
        lost=tuple(lost),
        share=share,
        order=queue.stamp(workspace),
        pending=_is_pending(workspace),
        proving=proving,
    )


def up_next(workspace: Workspace, count: int, progress: Progress = unheard) -> list[tuple[Specimen, str]]:
    """What the Label page would give next, with the reasons, in an order that is up to date."""
    job = background.submit(workspace, "rank", stamp=_stamp(workspace, exact=True), count=max(count, RANKED))
    background.wait_for(workspace, job, progress)
    with workspace.db.writing():
        reasons = _mixed(workspace, count, None)
    chosen = specimens.load(workspace, list(reasons))
    return [(one, reasons[one.id] or (TESTED if one.split == "test" else DRAWN)) for one in chosen]


def refresh(workspace: Workspace) -> None:
    """Have the order worked out again, if photos or a few labels have arrived since it last was."""
    stamp, last = _stamp(workspace), background.latest(workspace, "rank")
    if _is_pending(workspace):
        first = background.latest(workspace, "first_rank")
        if first is None or (not first.is_open and first.arguments["stamp"] != f"first {stamp}"):
            background.submit(workspace, "first_rank", stamp=f"first {stamp}")
    if last is None or (not last.is_open and (last.arguments["stamp"] != stamp or last.state == "cancelled")):
        rank_again(workspace)


def rank_again(workspace: Workspace) -> None:
    background.submit(workspace, "rank", stamp=_stamp(workspace), count=RANKED)


def reach(workspace: Workspace) -> int | None:
    """How far ahead in the random order a model may pick, or None if it may pick anywhere.

    While abnormal labels are lacking it keeps to photos that would be drawn before the end anyway. Then its picks only
    change their order, and no label is lost to the gate.
    """
    abnormal = sum(counts.abnormal for counts in retrain.label_counts(workspace).values())
    lacking = ruling.needed(rules.load(workspace))[Verdict.ABNORMAL] - abnormal
    return None if evidence.has_passed(workspace) else 2 * max(lacking, 0)


def _is_pending(workspace: Workspace) -> bool:
    return not queue.is_ranked(workspace) and bool(queue.unlabelled(workspace, "train", count=1))


def _stamp(workspace: Workspace, *, exact: bool = False) -> str:
    given = labels.last_id(workspace)
    return f"{photos.last_id(workspace)} photos, {given if exact else given - given % LABELS_A_REFRESH} labels"


def _mixed(workspace: Workspace, count: int, held: Collection[int] | None) -> dict[int, str | None]:
    """Take from the lines in turn, and note how each came up. Blind readings that were asked for come first."""

    def front(split: Split, *lines: queue.Line) -> dict[int, str | None]:
        return queue.front_of(workspace, lines, split, count=count, held=held)

    proving, mixed = not evidence.has_passed(workspace), front("test", queue.ASKED) | front("train", queue.ASKED)
    lines = {
        "ranked": front("train", queue.REFERRED, queue.RANKED),
        "random": front("train", queue.AT_RANDOM),
        "test": front("test", queue.AT_RANDOM),
    }
    start = len(held) if held else labels.last_id(workspace)  # So that short lists do not all begin alike.
    for line in islice(cycle(WHILE_PROVING if proving else ONCE_PROVEN), start % len(ONCE_PROVEN), None):
        turn = (one for name in (line, "random", "test") for one in lines[name].items() if one[0] not in mixed)
        if len(mixed) >= count or (taken := next(turn, None)) is None:
            break
        mixed.update([taken])
    mixed = dict(islice(mixed.items(), count))
    turns.note(workspace, [one for one, reason in mixed.items() if reason], "picked")
    turns.note(workspace, [one for one, reason in mixed.items() if not reason], "drawn")
    return mixed


def _cards(
    workspace: Workspace, chosen: list[Specimen], reasons: dict[int, str | None], second: list[int], *, suggest: bool
) -> tuple[Card, ...]:
    """Blind photos and second opinions get no suggestion."""
    prepare_missing(workspace, specimens.photos_of(chosen))
    version, suggested = predict.latest(workspace), {}
    if suggest and version and predict.is_ready(workspace, version):
        training = [specimen for specimen in chosen if not specimen.blind and specimen.label is None]
        suggested = predict.read_stored(workspace, version, specimens.photos_of(training))
    return tuple(
        make_card(workspace, one, suggested).model_copy(update={"reason": reasons[one.id], "second": one.id in second})
        for one in chosen
    )
