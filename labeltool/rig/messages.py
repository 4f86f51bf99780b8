"""What the app and the rig say to each other, and how the app finds the rig."""

from labeltool.records import LotChart, Record

LOOPBACK = "127.0.0.1"
LOOPBACK_NAMES = (LOOPBACK, "localhost")

LOCK = "lock"
ADDRESS = "address.json"


class Address(Record):
    url: str
    token: str


class Status(Record):
    camera: str | None
    simulated: bool
    version: str | None
    digest: str | None
    """Of the running version's manifest."""
    waiting: int
    """Captures that the app has not yet acknowledged."""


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
