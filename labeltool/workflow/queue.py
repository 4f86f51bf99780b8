"""Choose what each person labels next. The worker works out the order, and nobody waits for it."""

from collections.abc import Collection
from itertools import count as counting
from math import ceil

from pydantic import Field

from labeltool.records import Progress, Record, Specimen, unheard
from labeltool.store import labels, photos, queue, specimens
from labeltool.store.arrivals import ONE_TEST_IN
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, predict
from labeltool.workflow.cards import Card, make_card
from labeltool.workflow.preparing import prepare_missing

POOL = 1000
"""Unlabelled specimens that are weighed at a time, drawn at random. It bounds the work, however many there are."""
RANKED = 100
LABELS_A_REFRESH = 8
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


def deal(workspace: Workspace, wanted: Wanted, *, alike: bool = False) -> Deal:
    """The most useful photos with test photos mixed in or, for the grid, photos that look `alike`."""
    refresh(workspace)
    with workspace.db.writing():
        lost = queue.claim(workspace, wanted.holder, wanted.ahead, seconds=CLAIM_S)
        share = ceil(queue.count_waiting(workspace) / queue.count_holders(workspace))
        count = max(0, min(wanted.count, share - len(wanted.ahead) + len(lost)))
        if alike:
            reasons: dict[int, str | None] = dict.fromkeys(queue.alike(workspace, count=count, held=wanted.held))
        else:
            reasons = _mixed(workspace, count, wanted.held)
        queue.claim(workspace, wanted.holder, [*wanted.ahead, *reasons], seconds=CLAIM_S)
        more = queue.count_waiting(workspace, held=[*wanted.held, *reasons])
        chosen, second = specimens.load(workspace, list(reasons)), queue.for_second_opinion(workspace, reasons)
    cards = _cards(workspace, chosen, reasons, second)
    return Deal(cards=cards, more=more, lost=tuple(lost), share=share, order=queue.stamp(workspace))


def most_useful(workspace: Workspace, count: int, progress: Progress = unheard) -> list[tuple[Specimen, str]]:
    """For training, in an order that is up to date."""
    job = background.submit(workspace, "rank", stamp=_stamp(workspace, exact=True), count=max(count, RANKED))
    background.wait_for(workspace, job, progress)
    reasons = queue.most_useful(workspace, count=count)
    return list(zip(specimens.load(workspace, list(reasons)), reasons.values(), strict=True))


def refresh(workspace: Workspace) -> None:
    """Have the order worked out again, if photos or a few labels have arrived since it last was."""
    stamp, last = _stamp(workspace), background.latest(workspace, "rank")
    if last is None or (not last.is_open and (last.arguments["stamp"] != stamp or last.state == "cancelled")):
        background.submit(workspace, "rank", stamp=stamp, count=RANKED)


def _stamp(workspace: Workspace, *, exact: bool = False) -> str:
    given = labels.last_id(workspace)
    return f"{photos.last_id(workspace)} photos, {given if exact else given - given % LABELS_A_REFRESH} labels"


def _mixed(workspace: Workspace, count: int, held: Collection[int]) -> dict[int, str | None]:
    """Every fifth is a test specimen, for as long as both kinds last."""
    train, test = (
        list(queue.next_free(workspace, split, count=count, held=held).items()) for split in ("train", "test")
    )
    mixed: dict[int, str | None] = {}
    for turn in counting(len(held)):
        source = test if test and (turn % ONE_TEST_IN == 2 or not train) else train
        if len(mixed) == count or not source:
            break
        mixed.update([source.pop(0)])
    return mixed


def _cards(
    workspace: Workspace, chosen: list[Specimen], reasons: dict[int, str | None], second: list[int]
) -> tuple[Card, ...]:
    """Test photos and second opinions get no suggestion."""
    prepare_missing(workspace, specimens.photos_of(chosen))
    version, suggested = predict.latest(workspace), {}
    if version and predict.is_ready(workspace, version):
        training = [specimen for specimen in chosen if specimen.split == "train" and specimen.label is None]
        suggested = predict.read_stored(workspace, version, specimens.photos_of(training))
    return tuple(
        make_card(workspace, one, suggested).model_copy(update={"reason": reasons[one.id], "second": one.id in second})
        for one in chosen
    )
