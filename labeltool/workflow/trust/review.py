"""Bring a reviewer the few specimens that matter. The worker draws up the list."""

import time
from collections.abc import Collection

from labeltool.records import Answer, Concern, Progress, Role, Specimen, unheard
from labeltool.store import findings, labels, opinions, referrals, specimens
from labeltool.store.findings import Finding, Selection
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, label, predict, rights
from labeltool.workflow.cards import Card, Hand, history, make_card

PATIENCE_S = 0.4


def deal(workspace: Workspace, selection: Selection, *, count: int, held: Collection[int]) -> Hand:
    """It waits for a version's first list. After that, only the first hand waits, and not for long."""
    rights.require(workspace, Role.REVIEWER)
    version = selection.version
    if findings.exist(workspace, version):
        job_id, deadline = refresh(workspace, version), time.monotonic() + PATIENCE_S
        while not held and time.monotonic() < deadline and background.look_at(workspace, job_id).is_open:
            time.sleep(background.POLL_S)
    else:
        bring_up_to_date(workspace, version)
    referred = _referred(workspace, selection, held)
    ids = _with_referred(workspace, version, findings.listed(workspace, selection, held=held), list(referred), count)
    chosen = specimens.load(workspace, ids[:count])
    found = findings.of(workspace, version, ids[:count])
    opinions.bar(workspace, ids[:count])
    cards = tuple(_card(workspace, version, one, found.get(one.id), referred.get(one.id)) for one in chosen)
    return Hand(cards=cards, more=len(ids) - len(cards))


def refresh(workspace: Workspace, version: str) -> int:
    """Have the list drawn up again if labels have arrived since it last was. Return the job."""
    stamp = f"{labels.last_id(workspace)} labels, profile {workspace.profile_number}"
    return background.once(workspace, "review", version=version, stamp=stamp)


def bring_up_to_date(workspace: Workspace, version: str, progress: Progress = unheard) -> None:
    predict.bundle_for(workspace, version)
    background.wait_for(workspace, refresh(workspace, version), progress)


def ask_for_blind_reading(workspace: Workspace, specimen: Specimen) -> None:
    """It comes first on the Label page. Asking twice is asking once."""
    with workspace.db.writing():
        if not specimens.awaits_reread(workspace, specimen.id):
            asker, photo = workspace.actor.name, specimen.photos[0]
            label.record(workspace, Answer(photo_id=photo.id, person=asker, source="review", action="reread"))


def _referred(workspace: Workspace, selection: Selection, held: Collection[int]) -> dict[int, str]:
    """Sent by the rig, such as parts that the line could not sort. Most have no label yet to filter by."""
    if selection not in (Selection(version=selection.version, concern=one) for one in (None, Concern.UNSURE)):
        return {}
    return {one: why for one, why in referrals.for_review(workspace).items() if one not in held}


def _with_referred(workspace: Workspace, version: str, ids: list[int], referred: list[int], count: int) -> list[int]:
    """They come in the place of `unsure`, after the disagreements."""
    first = findings.of(workspace, version, ids[:count]).values() if referred else ()
    urgent = sum(not {Concern.FALSE_NORMAL, Concern.DISAGREES}.isdisjoint(one.concerns) for one in first)
    return list(dict.fromkeys([*ids[:urgent], *referred, *ids[urgent:]]))


def _card(workspace: Workspace, version: str, specimen: Specimen, finding: Finding | None, why: str | None) -> Card:
    """A blind specimen that has no label yet comes with no verdict."""
    if specimen.label is None and specimen.blind:
        return make_card(workspace, specimen, {})
    said = predict.read_stored(workspace, version, specimen.photos)
    more = {"label": specimen.label, "history": history(workspace, specimen), "finding": finding, "reason": why}
    return make_card(workspace, specimen, said).model_copy(update=more)
