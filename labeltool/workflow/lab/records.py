"""Look up what was reported for each specimen, and who did what."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from labeltool.errors import LabeltoolError
from labeltool.records import Capture, PadReading, Reading, Role, Specimen, Verdict
from labeltool.store import arrivals, audit, lots, readings, results, specimens
from labeltool.store.days import local
from labeltool.store.results import Result
from labeltool.store.tickets import ticket_of
from labeltool.store.workspace import Workspace
from labeltool.workflow import cards, predict, rights
from labeltool.workflow.cards import Event
from labeltool.workflow.lab.lots import tidy_name
from labeltool.workflow.values import written

PAGE = 50
SYMBOLS = {Verdict.NORMAL: "✓", Verdict.ABNORMAL: "▲", Verdict.UNSURE: "?", Verdict.UNREADABLE: "⊘"}

Row = TypeVar("Row")


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: Sequence[Row]
    has_more: bool


@dataclass(frozen=True)
class PadLevels:
    pad: str
    by_rig: PadReading | None
    by_person: str | None
    measured: str | None


@dataclass(frozen=True)
class Take:
    """A specimen as it was once photographed. It holds nothing that a model said while a blind reading is to come."""

    specimen: Specimen
    facts: dict[str, str]
    reading: Reading | None
    pads: tuple[PadLevels, ...]
    history: tuple[Event, ...]
    """Oldest first."""


@dataclass(frozen=True)
class Dossier:
    result: Result
    take: Take
    superseded: tuple[Take, ...]

    @property
    def cautions(self) -> Iterator[str]:
        """Whatever was said of it that the result does not say."""
        if (reading := self.take.reading) and self.result.person and reading.verdict != self.result.verdict:
            yield f"The rig said {reading.verdict}. {reading.note or ''}".strip()
        for take in self.superseded:
            if (said := take.specimen.label or take.reading) and said.verdict != self.result.verdict:
                yield f"An earlier photo was read as {said.verdict}."


def search(workspace: Workspace, wanted: results.Search, page: int = 0) -> Page[Result]:
    rows = results.find(workspace, wanted, count=PAGE + 1, skip=page * PAGE)
    return Page(rows[:PAGE], len(rows) > PAGE)


def audit_log(workspace: Workspace, wanted: audit.Search, page: int = 0) -> Page[audit.Entry]:
    rights.require(workspace, Role.REVIEWER)
    rows = audit.find(workspace, wanted, count=PAGE + 1, skip=page * PAGE)
    return Page(rows[:PAGE], len(rows) > PAGE)


def dossier(workspace: Workspace, specimen_id: int) -> Dossier:
    """For a superseded specimen, that of its retake."""
    result = results.get(workspace, arrivals.newest_take(workspace, specimen_id) or 0)
    if result is None:
        raise LabeltoolError("That specimen is not in this workspace. Search for it again.")
    blind = results.is_blind(workspace, result.id)
    own, *earlier = specimens.load(workspace, [result.id, *results.superseded(workspace, result.id)])
    return Dossier(result, _take(workspace, own, blind), tuple(_take(workspace, one, blind) for one in earlier))


def correct_id(workspace: Workspace, specimen_id: int, typed: str, reason: str) -> None:
    """For one that was mistyped or left out. Two specimens are never merged."""
    rights.require(workspace, Role.REVIEWER)
    if not reason.strip():
        raise LabeltoolError("Say why the ID is being corrected. It goes in the audit log.")
    with workspace.db.writing():
        name, result = tidy_name(typed), dossier(workspace, specimen_id).result
        if arrivals.with_name(workspace, name) not in (None, result.id):
            raise LabeltoolError(f"Another specimen has the ID {name}. Correct that one first, or check the spelling.")
        arrivals.rename(workspace, result.id, name)
        audit.note(workspace, "corrected an ID", f"{result.title} is now {name}. Reason: {reason.strip()}")


def verdict_words(workspace: Workspace, verdict: Verdict | None) -> str:
    if verdict is None:
        return "○ Not read yet"
    presumptive = verdict == Verdict.ABNORMAL and workspace.profile.kind == "cartridge"
    return f"{SYMBOLS[verdict]} {verdict.title()}{' screen (presumptive)' * presumptive}"


def standing_words(result: Result) -> str:
    if result.person:
        verb = "marked" if result.verdict == Verdict.UNREADABLE else result.standing
        return f"{verb.title()} by {result.person}"
    if result.standing == "withheld":
        return "Blind test photo"
    return "Unconfirmed" if result.verdict else "Not labelled"


def remarks(result: Result) -> str:
    """What a reader must know besides the verdict."""
    late = f"⚠ Read {result.timing}" if result.timing in ("early", "late") else ""
    return late or (f"Sorted to {result.sorted_to}" if result.sorted_to else "")


def _take(workspace: Workspace, specimen: Specimen, blind: bool) -> Take:
    latest = [taken for photo in specimen.photos if (taken := readings.latest_capture(workspace, photo))]
    facts = dict(_capture_facts(workspace, latest[-1]) if latest else _import_facts(specimen, blind))
    reading = latest[-1].reading if latest and not blind else None
    by_rig = {pad.name: pad for pad in reading.pads} if reading else {}
    by_person = specimen.label.levels if specimen.label else {}
    measured = {pad: written(value) for pad, value in specimen.label.measured.items()} if specimen.label else {}
    pads = tuple(
        PadLevels(name, by_rig.get(name), by_person.get(name), measured.get(name))
        for name in {**by_rig, **by_person, **measured}
    )
    history = [event for event in cards.history(workspace, specimen) if not (blind and event.who == "Rig")]
    return Take(
        specimen, facts | ({"Group": specimen.group} if specimen.group else {}), reading, pads, tuple(history[::-1])
    )


def _capture_facts(workspace: Workspace, taken: Capture) -> Iterator[tuple[str, str]]:
    ticket = ticket_of(taken)
    lot = lots.get(workspace, ticket.lot_id) if ticket.lot_id else None
    facts = {
        "Captured": local(taken.captured_at),
        "Operator": ticket.operator,
        "Wetted": ticket.wetted_at and local(ticket.wetted_at),
        "Read after": ticket.timing and f"{ticket.waited}, {ticket.timing}",
        "Lot": lot and f"{lot.name}, expiring {lot.expires}{', with its own chart' * bool(lot.chart)}",
        "Stop overridden by": ticket.override,
        "Model": taken.reading and predict.describe(taken.reading.version),
        "Profile": ticket.profile and f"version {ticket.profile}",
    }
    return ((name, str(value)) for name, value in facts.items() if value)


def _import_facts(specimen: Specimen, blind: bool) -> Iterator[tuple[str, str]]:
    """A file's name or folder often gives its label away."""
    yield "Imported from", "a file" if blind else ", ".join(photo.name for photo in specimen.photos)
