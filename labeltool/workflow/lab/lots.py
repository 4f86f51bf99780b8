"""Lots and daily controls, and the stop that they put on specimens. Both are off until a lab turns them on."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Literal, cast, get_args

from labeltool.errors import LabeltoolError
from labeltool.records import LotChart, Reading, Role
from labeltool.store import audit, controls, lots, versions
from labeltool.store.controls import Control
from labeltool.store.days import is_today
from labeltool.store.lots import Lot, Override
from labeltool.store.tickets import ControlKind, Ticket
from labeltool.store.workspace import Workspace
from labeltool.workflow import predict, rights

MODE_SETTING = "lots"
LOT_SETTING = "lot in use"
MOST_OPEN = 2
LONGEST_NAME = 100
LONGEST_REASON = 200
KINDS: tuple[ControlKind, ...] = get_args(ControlKind)

Mode = Literal["off", "lots", "lots and controls"]


@dataclass(frozen=True)
class Condition:
    """Whether a lot may be used today."""

    faults: tuple[str, ...]
    today: dict[ControlKind, Control | None]
    """The latest of each control, if it was run today. Empty while controls are off."""
    override: Override | None
    """One that covers the faults."""

    @property
    def is_stopped(self) -> bool:
        return bool(self.faults) and self.override is None


def mode(workspace: Workspace) -> Mode:
    return cast(Mode, workspace.setting(MODE_SETTING) or "off")


def set_mode(workspace: Workspace, wanted: Mode) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    if workspace.profile.kind != "cartridge":
        raise LabeltoolError("Lots and controls are for cartridges.")
    if wanted == "lots and controls" and predict.on_rig(workspace) is None:
        raise LabeltoolError("The rig reads the controls, and it has no chart or model yet. Train and push one first.")
    with workspace.db.writing():
        workspace.set_setting(MODE_SETTING, wanted)
        audit.note(workspace, "set lots and controls", f"Now: {wanted}")


def open_lot(workspace: Workspace, name: str, expires: date | None, chart: LotChart | None = None) -> Lot:
    """With no chart of its own, it is read against the profile's."""
    rights.require(workspace, Role.REVIEWER)
    with workspace.db.writing():
        check_new(workspace, name, expires)
        _check_chart(workspace, chart)
        lot = lots.add(workspace, tidy_name(name), expires, chart)
        audit.note(workspace, "opened a lot", f"{lot.name}, expiring {expires}{', with its own chart' * bool(chart)}")
    return lot


def check_new(workspace: Workspace, name: str, expires: date | None) -> None:
    if lots.open_named(workspace, tidy_name(name)):
        raise LabeltoolError(f"Lot {name} is already open.")
    if len(lots.open_lots(workspace)) >= MOST_OPEN:
        raise LabeltoolError("Two lots are open already. Close one first.")
    if expires is None:
        raise LabeltoolError("Give the expiry date that is printed on the box.")
    if expires < date.today():
        raise LabeltoolError(f"That lot expired on {expires}. Check the date on the box.")


def tidy_name(text: str) -> str:
    """Of a lot or a specimen. Some barcodes hold characters that do not print."""
    name = "".join(filter(str.isprintable, text)).strip()
    if not 0 < len(name) <= LONGEST_NAME:
        raise LabeltoolError(f"Type or scan an ID of 1 to {LONGEST_NAME} characters.")
    return name


def close_lot(workspace: Workspace, lot: Lot) -> None:
    rights.require(workspace, Role.REVIEWER)
    with workspace.db.writing():
        lots.close(workspace, lot)
        audit.note(workspace, "closed a lot", lot.name)


def correct_expiry(workspace: Workspace, lot: Lot, expires: date) -> None:
    rights.require(workspace, Role.ADMINISTRATOR)
    with workspace.db.writing():
        lots.set_expiry(workspace, lot, expires)
        audit.note(workspace, "corrected a lot's expiry", f"{lot.name} was {lot.expires}, now {expires}")


def choose(workspace: Workspace, lot_id: int) -> None:
    """Which of the open lots the next cartridges come from."""
    rights.require(workspace, Role.TECHNICIAN)
    workspace.set_setting(LOT_SETTING, str(lots.get(workspace, lot_id).id))


def in_use(workspace: Workspace) -> Lot | None:
    """The open lot that was chosen, else the older. None while lots are off."""
    chosen = workspace.setting(LOT_SETTING)
    usable = lots.open_lots(workspace) if mode(workspace) != "off" else []
    return min(usable, key=lambda lot: str(lot.id) != chosen, default=None)


def lot_for(workspace: Workspace, ticket: Ticket) -> Lot | None:
    """A cartridge keeps the lot that it was wetted under."""
    return lots.get(workspace, ticket.lot_id) if ticket.lot_id else in_use(workspace)


def admit(workspace: Workspace, ticket: Ticket) -> Ticket:
    """The ticket with its lot filled in. This is the stop: it raises if that lot may not be used for a specimen."""
    lot = lot_for(workspace, ticket)
    if stop := stop_for(workspace, lot, control=bool(ticket.control)):
        raise LabeltoolError(stop)
    cover = condition_of(workspace, lot).override if lot and not ticket.control else None
    return ticket.model_copy(update={"lot_id": lot and lot.id, "override": cover and f"{cover.person}: {cover.reason}"})


def chart_for_rig(workspace: Workspace, lot: Lot | None) -> LotChart | None:
    """A model reads photos under the set-up that it was trained with."""
    if lot is None or lot.chart is None:
        return None
    live = versions.live(workspace) or versions.CHART
    setup = workspace.setup if live == versions.CHART else versions.bundle(workspace, live).setup()
    return lots.chart_under(workspace, lot, setup)


def stop_for(workspace: Workspace, lot: Lot | None, *, control: bool = False) -> str | None:
    if mode(workspace) == "off":
        return None
    if lot is None:
        return "No lot is open. Open one on the Lots page."
    found = condition_of(workspace, lot)
    return f"Lot {lot.name} is stopped. {' '.join(found.faults)}" if found.is_stopped and not control else None


def condition_of(workspace: Workspace, lot: Lot) -> Condition:
    kinds = KINDS if mode(workspace) == "lots and controls" else ()
    today = {kind: _todays_control(workspace, lot, kind) for kind in kinds}
    faults = (*_lot_faults(workspace, lot), *_control_faults(today))
    override = lots.latest_override(workspace, lot)
    failed_since = override and any(one and one.fault and one.at > override.at for one in today.values())
    return Condition(
        faults, today, override if faults and override and is_today(override.at) and not failed_since else None
    )


def override_stop(workspace: Workspace, lot: Lot, reason: str) -> None:
    """Let a stopped lot be used until midnight, or until another control fails."""
    rights.require(workspace, Role.ADMINISTRATOR)
    if not 0 < len(reason := reason.strip()) <= LONGEST_REASON:
        raise LabeltoolError(f"Give a reason, of at most {LONGEST_REASON} characters. It goes on each report.")
    with workspace.db.writing():
        if not (found := condition_of(workspace, lot)).is_stopped:
            raise LabeltoolError(f"Lot {lot.name} is not stopped.")
        lots.add_override(workspace, lot, reason)
        audit.note(workspace, "overrode a stop", f"Lot {lot.name}. {' '.join(found.faults)} Reason: {reason}")


def control_fault(ticket: Ticket, reading: Reading | None) -> str | None:
    """A control passes only if the rig is sure of the right verdict, on a photo that was taken in time."""
    if ticket.timing in ("early", "late"):
        return f"It was photographed {ticket.timing}."
    if reading is None:
        return "The rig had no model to read it with."
    if reading.verdict != ticket.control:
        return f"It read as {reading.verdict}. {(reading.note or '').removesuffix('Read it by eye.')}".strip()
    return None


def _todays_control(workspace: Workspace, lot: Lot, kind: ControlKind) -> Control | None:
    return next((one for one in controls.latest(workspace, lot, kind, count=1) if is_today(one.at)), None)


def _lot_faults(workspace: Workspace, lot: Lot) -> list[str]:
    faults = []
    if lot.expires and lot.expires < date.today():
        faults.append(f"It expired on {lot.expires}: use another lot.")
    if lot.chart and not lots.chart_under(workspace, lot, workspace.setup):
        faults.append("Its chart was picked for other levels or another reference photo: close it and open it again.")
    elif lot.chart and not chart_for_rig(workspace, lot):
        faults.append("The rig's model is older than the set-up that its chart was picked for: retrain and push.")
    return faults


def _control_faults(today: dict[ControlKind, Control | None]) -> list[str]:
    due = [kind for kind, control in today.items() if control is None]
    failed = [f"The {one.kind} control failed: run a fresh one." for one in today.values() if one and one.fault]
    return [*failed, f"Run today's {' and '.join(due)} control{'s' * (len(due) > 1)}."] if due else failed


def _check_chart(workspace: Workspace, chart: LotChart | None) -> None:
    if chart is None:
        return
    rows = {pad.name: len(pad.levels) for pad in workspace.profile.pads if pad.levels}
    are_colours = all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for row in chart.values() for colour in row)
    if not rows or {name: len(row) for name, row in chart.items()} != rows or not are_colours:
        raise LabeltoolError("A lot's chart needs one colour for each level of each pad in the profile.")
