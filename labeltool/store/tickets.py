"""Tickets say what is on the bench: the cartridges whose timers run, and the one in the rig's slot."""

from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

from pydantic import Field

from labeltool.records import Capture, Record
from labeltool.store.workspace import Workspace

SLOT_SETTING = "slot"

ControlKind = Literal["normal", "abnormal"]
Timeliness = Literal["early", "on time", "late"]


class Ticket(Record):
    """All that is needed to file a photo. It travels to the rig and back, so a crash between the two loses nothing."""

    uid: str = Field(default_factory=lambda: uuid4().hex)
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    """Of the scan, and then of the order. By the app's clock: a rig on another machine may differ."""
    name: str | None = None
    control: ControlKind | None = None
    retakes: int | None = None
    """The specimen that it supersedes."""
    adds_view: bool = False
    scrap: bool = False
    """It is known to be bad, and is always read blind."""
    lot_id: int | None = None
    wetted_at: datetime | None = None
    timing: Timeliness | None = None
    operator: str | None = None
    profile: int | None = None
    override: str | None = None
    """Who let a stopped lot be used, and why."""

    @property
    def waited_s(self) -> float | None:
        return (self.at - self.wetted_at).total_seconds() if self.wetted_at else None

    @property
    def waited(self) -> str:
        minutes, seconds = divmod(int(self.waited_s or 0), 60)
        return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def ticket_of(capture: Capture) -> Ticket:
    """An empty one for a capture that nobody ordered, such as the line's."""
    return Ticket.model_validate_json(capture.ticket or "{}")


def in_slot(workspace: Workspace) -> Ticket | None:
    stored = workspace.setting(SLOT_SETTING)
    return Ticket.model_validate_json(stored) if stored else None


def put_in_slot(workspace: Workspace, ticket: Ticket | None) -> None:
    workspace.set_setting(SLOT_SETTING, ticket.model_dump_json() if ticket else "")


def timers(workspace: Workspace) -> list[Ticket]:
    """The first wetted comes first."""
    return [Ticket.model_validate_json(one) for one in workspace.db.column("SELECT ticket FROM timers ORDER BY rowid")]


def timer(workspace: Workspace, name: str) -> Ticket | None:
    stored = workspace.db.value("SELECT ticket FROM timers WHERE name = ?", [name])
    return Ticket.model_validate_json(stored) if stored else None


def start_timer(workspace: Workspace, ticket: Ticket) -> None:
    workspace.db.run("REPLACE INTO timers VALUES (?, ?)", [ticket.name, ticket.model_dump_json()])


def end_timer(workspace: Workspace, ticket: Ticket) -> None:
    workspace.db.run("DELETE FROM timers WHERE json_extract(ticket, '$.uid') = ?", [ticket.uid])
