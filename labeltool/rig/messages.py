"""What the app and the rig say to each other, and how the app finds the rig."""

from typing import Literal

from labeltool.line_records import LineStatus, Part
from labeltool.records import LotChart, Record

LOOPBACK = "127.0.0.1"
LOOPBACK_NAMES = (LOOPBACK, "localhost")

LOCK = "lock"
ADDRESS = "address.json"
REMOTE = "remote.json"
"""The address of a paired rig on another machine. While it is there, no rig runs on this one."""

ONE_RELEASE = "Use one release of labeltool for the app and the rig."


class Address(Record):
    url: str
    token: str
    certificate: str | None = None
    """In PEM. With TLS, the only one that is trusted."""


class Status(Record):
    camera: str | None
    """The first one, which gives the live view and the measurements."""
    cameras: tuple[str, ...] = ()
    simulated: bool
    version: str | None
    digest: str | None
    """Of the running version's manifest."""
    trial: bool = False
    """The running version is on trial: a person confirms its verdicts."""
    waiting: int
    """Captures that the app has not yet acknowledged."""
    line: LineStatus = LineStatus(state="stopped")
    settings: str | None = None
    """A digest of the rig's copy of the workspace's settings."""


class Order(Record):
    """Asks for one capture."""

    ticket: str | None = None
    chart: LotChart | None = None


class Frame(Record):
    """The live view."""

    jpeg: str
    """Base64."""
    boxes: tuple[tuple[tuple[float, float], ...], ...]
    """Each pad's corners, as fractions of the picture. Empty when no cartridge is in view."""


class Parcel(Record):
    """One part as it waits in the outbox."""

    part: Part
    photos: int
    """How many full photos wait with it."""
    preview: str | None
    """A small JPEG of the first view, in base64."""


class Check(Record):
    """One finding of `labeltool doctor`."""

    subject: str
    state: Literal["ok", "warning", "fault"]
    message: str
