"""The bench: IDs as they are scanned, the read timers, and which cartridge is in the rig's slot.

There is one slot, kept in the workspace, so two tabs cannot each believe that another cartridge is under the camera.
"""

from datetime import UTC, datetime
from typing import Literal

from labeltool.errors import LabeltoolError, NotAllowedError
from labeltool.profiles import Limits
from labeltool.records import LotChart, Record, Role, Specimen, Verdict
from labeltool.store import arrivals, audit, readings, results, specimens, tickets
from labeltool.store.days import local
from labeltool.store.lots import open_lots
from labeltool.store.results import Result
from labeltool.store.tickets import Ticket, Timeliness
from labeltool.store.workspace import Workspace
from labeltool.workflow import rights
from labeltool.workflow.lab import lots

CONTROL_CODES = {f"control-{kind}": kind for kind in lots.KINDS}
BOUNCE_S = 1
"""A second scan as soon as this after the first is the scanner's doing."""
SLOT_LASTS_S = 600
"""After this long unused, nobody can be sure what is under the camera."""

Again = Literal["retake", "rewet", "view"]


class Timer(Record):
    name: str
    control: bool
    opens_in_s: float
    closes_in_s: float


class Slot(Record):
    uid: str
    name: str | None
    retake: bool
    timer: Timer | None
    repeats: int | None
    """The specimen that already has this ID. Nothing is captured until the person says what they mean."""
    warning: str | None


class Bench(Record):
    slot: Slot | None
    timers: tuple[Timer, ...]
    timed: bool
    lots: dict[int, str]
    lot_id: int | None
    chart: LotChart | None
    controls: dict[str, Literal["due", "passed", "failed"]]
    stop: str | None
    override: str | None


def look(workspace: Workspace) -> Bench:
    lot, held, window = lots.in_use(workspace), _in_slot(workspace), workspace.profile.read_window
    found = lot and lots.condition_of(workspace, lot)
    today = found.today if found else {}
    return Bench(
        slot=_slot(workspace, held) if held else None,
        timers=tuple(timer for ticket in tickets.timers(workspace) if (timer := _timer(ticket, window))),
        timed=window is not None,
        lots={one.id: one.name for one in open_lots(workspace)} if lot else {},
        lot_id=lot.id if lot else None,
        chart=lot.chart if lot else None,
        controls={kind: "due" if not one else "failed" if one.fault else "passed" for kind, one in today.items()},
        stop=lots.stop_for(workspace, lots.lot_for(workspace, held) if held else lot),
        override=found.override.reason if found and found.override else None,
    )


def scan(workspace: Workspace, text: str) -> None:
    """With a read window, an ID's first scan starts its timer. Any other scan puts it in the slot."""
    empty_slot(workspace)  # Also if this scan is refused: the ID before it must not get this cartridge's photo.
    with workspace.db.writing():
        ticket = _ticket_for(workspace, lots.tidy_name(text))
        if timer := tickets.timer(workspace, ticket.name or ""):
            if (ticket.at - timer.at).total_seconds() > BOUNCE_S:
                tickets.put_in_slot(workspace, timer.model_copy(update={"at": ticket.at}))
        elif workspace.profile.read_window and not _repeated(workspace, ticket):
            _start_timer(workspace, ticket)
        else:
            tickets.put_in_slot(workspace, ticket)


def again(workspace: Workspace, specimen_id: int, way: Again) -> None:
    """Get ready to `retake` the same cartridge or part, to `rewet` a new cartridge, or to add a `view` of a part."""
    rights.require(workspace, Role.TECHNICIAN)
    with workspace.db.writing():
        earlier = _newest_take(workspace, specimen_id)
        if way == "view":
            if workspace.profile.kind != "part" or earlier.name is None:
                raise LabeltoolError("Only a part with an ID can have another view.")
            return tickets.put_in_slot(workspace, Ticket(name=earlier.name, adds_view=True))
        _check_retake(workspace, earlier)
        ticket = Ticket(name=earlier.name, retakes=earlier.id)
        if way == "rewet" and workspace.profile.read_window and earlier.name:
            tickets.put_in_slot(workspace, None)
            return _start_timer(workspace, ticket)
        taken = readings.latest_capture(workspace, earlier.photos[-1])
        if taken and (before := tickets.ticket_of(taken)).wetted_at:
            ticket = ticket.model_copy(update={"wetted_at": before.wetted_at, "lot_id": before.lot_id})
        return tickets.put_in_slot(workspace, ticket)


def empty_slot(workspace: Workspace) -> None:
    rights.require(workspace, Role.TECHNICIAN)
    tickets.put_in_slot(workspace, None)


def cancel_timer(workspace: Workspace, name: str) -> None:
    rights.require(workspace, Role.TECHNICIAN)
    with workspace.db.writing():
        if timer := tickets.timer(workspace, name):
            tickets.end_timer(workspace, timer)
            audit.note(workspace, "cancelled a timer", f"{timer.name}, wetted {local(timer.at)}")
            if (held := tickets.in_slot(workspace)) and held.uid == timer.uid:
                tickets.put_in_slot(workspace, None)


def take_ticket(workspace: Workspace, slot: str | None) -> Ticket:
    """Empty the slot into the ticket for one capture. `slot` is the uid of what the person saw in it, if anything."""
    with workspace.db.writing():
        ticket = _in_slot(workspace)
        if (ticket and ticket.uid) != slot:
            raise LabeltoolError("Nothing was captured: the ID in the slot has changed. Scan it again.")
        if ticket is None and workspace.profile.read_window and tickets.timers(workspace):
            raise LabeltoolError(
                "Timers are running. Scan this cartridge's ID first, so that its photo is filed right."
            )
        ticket = ticket or Ticket()
        if _repeated(workspace, ticket):
            raise LabeltoolError(f"{ticket.name} already has a photo. Say whether this is a retake.")
        if ticket.retakes:
            _check_retake(workspace, _newest_take(workspace, ticket.retakes))
        ticket = lots.admit(workspace, ticket).model_copy(update={"at": datetime.now(UTC)})
        tickets.put_in_slot(workspace, None)
    timing = _timeliness(ticket.waited_s, workspace.profile.read_window)
    return ticket.model_copy(
        update={"timing": timing, "operator": workspace.actor.name, "profile": workspace.profile_number}
    )


def _ticket_for(workspace: Workspace, name: str) -> Ticket:
    kind = CONTROL_CODES.get(name.casefold())
    if kind is None:
        return Ticket(name=name)
    lot = lots.in_use(workspace)
    if lot is None or lots.mode(workspace) != "lots and controls":
        raise LabeltoolError("That is a control's code. Turn on controls and open a lot on the Lots page first.")
    return Ticket(name=f"{kind.title()} control, lot {lot.name}", control=kind, lot_id=lot.id)


def _start_timer(workspace: Workspace, ticket: Ticket) -> None:
    tickets.start_timer(workspace, lots.admit(workspace, ticket).model_copy(update={"wetted_at": ticket.at}))


def _in_slot(workspace: Workspace) -> Ticket | None:
    ticket, window = tickets.in_slot(workspace), workspace.profile.read_window
    lasts_s = SLOT_LASTS_S + (window.low if window else 0)
    return ticket if ticket and (datetime.now(UTC) - ticket.at).total_seconds() < lasts_s else None


def _repeated(workspace: Workspace, ticket: Ticket) -> int | None:
    return None if ticket.control or ticket.retakes or ticket.adds_view else arrivals.with_name(workspace, ticket.name)


def _newest_take(workspace: Workspace, specimen_id: int) -> Specimen:
    newest = arrivals.newest_take(workspace, specimen_id)
    if newest is None:
        raise LabeltoolError("That specimen is not in this workspace. Reload the page.")
    return specimens.get(workspace, newest)


def _check_retake(workspace: Workspace, earlier: Specimen) -> None:
    """A retake sets a result aside, which is as good as correcting it."""
    label = earlier.label
    stands = label and label.verdict != Verdict.UNREADABLE and label.person != workspace.actor.name
    if label and stands and rights.role_now(workspace) < Role.REVIEWER:
        raise NotAllowedError(
            f"{label.person} has given this result. Only a reviewer or an administrator can retake it."
        )


def _timeliness(waited_s: float | None, window: Limits | None) -> Timeliness | None:
    if waited_s is None or window is None:
        return None
    return "early" if waited_s < window.low else "late" if waited_s > window.high else "on time"


def _timer(ticket: Ticket, window: Limits | None) -> Timer | None:
    if ticket.wetted_at is None or window is None:
        return None
    waited_s = (datetime.now(UTC) - ticket.wetted_at).total_seconds()
    times = {"opens_in_s": window.low - waited_s, "closes_in_s": window.high - waited_s}
    return Timer(name=ticket.name or "", control=bool(ticket.control), **times)


def _slot(workspace: Workspace, ticket: Ticket) -> Slot:
    repeats = _repeated(workspace, ticket)
    return Slot(
        uid=ticket.uid,
        name=ticket.name,
        retake=bool(ticket.retakes),
        timer=_timer(ticket, workspace.profile.read_window),
        repeats=repeats,
        warning=_warning(results.get(workspace, repeats or 0)),
    )


def _warning(earlier: Result | None) -> str | None:
    if earlier is None:
        return None
    by = f", by {earlier.operator}" if earlier.operator else ""
    when = local(earlier.at)[:-3]
    return f"Repeated ID: {earlier.title} already has a photo, from {when}{by}. Check the ID, then choose below."
