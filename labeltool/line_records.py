"""The typed values of the sorting line, which the rig, the store and the pages share."""

import hashlib
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from labeltool.profiles import Dimension, Profile
from labeltool.records import Reading, Record, Verdict
from labeltool.vision.dimensions import Gauged, Measurement

Speed = Annotated[int, Field(ge=0, le=255)]
"""The share of a motor's supply, in 255ths."""

ALL_LIGHTS = 0b1111


class Bin(StrEnum):
    """In the order of the gates' numbers. `review` has no gate: it is the belt's end."""

    REVIEW = "review"
    GOOD = "good"
    TOO_LARGE = "too large"
    TOO_SMALL = "too small"
    DEFECT = "thread defect"

    @property
    def gate(self) -> int:
        return list(Bin).index(self)


class Timing(Record):
    """What depends on how the line was built."""

    feed_speed: Speed = Field(default=200, ge=1, description="Speed of the feed belt, 1 to 255.")
    sort_speed: Speed = Field(default=160, ge=1, description="Speed of the sorting belt, 1 to 255.")
    settle_ms: int = Field(default=300, ge=0, le=5000, description="Wait for the light and the part, before a photo.")
    rolls: int = Field(default=2, ge=0, le=8, description="Further photos from the first camera, each after a roll.")
    roll_ms: int = Field(default=150, ge=1, le=2000, description="How long the belt runs for one roll.")
    travel_ms: int = Field(default=4000, ge=1, le=30000, description="From the camera to beyond the belt's end.")
    deadline_ms: int = Field(default=10000, ge=1, le=60000, description="A part not judged by then goes to review.")


class Settings(Record):
    """What the rig needs of the workspace, besides a model. The rig keeps its own copy."""

    profile: Profile
    timing: Timing = Timing()
    keep_one_in: int = Field(default=1, ge=1)
    """Of good parts, to have its photos kept."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


class Manual(Record):
    """Set outputs by hand. What is left out stays as it is."""

    lights: int | None = Field(default=None, ge=0, le=ALL_LIGHTS)
    """A bit a strip."""
    feed_speed: Speed | None = None
    sort_speed: Speed | None = None
    gate: Bin | None = None
    """The one to open. `review` shuts them all."""


class Alarm(Record):
    uid: str
    at: str
    kind: Literal["drift", "rejects"]
    message: str


class Part(Record):
    """What became of one part."""

    uid: str
    number: int
    """The rig's count of its parts, from 1."""
    at: str
    judged: Bin = Bin.REVIEW
    """Where the rig meant to send it."""
    bin: Bin = Bin.REVIEW
    """Where it went. It is `review` unless the board confirmed that the gate stayed open all the way."""
    why: str | None = None
    """Why it is not in the good bin."""
    gauged: Gauged = Gauged()
    measurements: tuple[Measurement, ...] = ()
    """Of the first camera's views, which come before the other cameras'."""
    readings: tuple[Reading, ...] = ()
    """One a view. Empty if the rig had no model, or no photos."""
    compute_ms: float | None = None
    """From the last frame to the gate's command."""
    alarm: Alarm | None = None
    """The alarm that this part raised."""

    @property
    def mm(self) -> dict[Dimension, float]:
        return {name: span.value for name, span in self.gauged.mm.items()}

    @property
    def thread(self) -> Verdict | None:
        """One bad view decides."""
        verdicts = {reading.verdict for reading in self.readings}
        return next((one for one in (Verdict.ABNORMAL, Verdict.UNSURE, Verdict.NORMAL) if one in verdicts), None)


class BoardStatus(Record):
    port: str
    problem: str | None = None
    """Why it cannot be used, and what to do. The values below then mean nothing."""
    firmware: int | None = None
    lights: int = 0
    feed_speed: int = 0
    sort_speed: int = 0
    gate: Bin = Bin.REVIEW
    sensor: bool = False
    stop_pressed: bool = False


class LineStatus(Record):
    state: Literal["running", "stopping", "stopped", "suspended"]
    """It is `stopping` while it finishes the part in hand, and `suspended` until the alarm is acknowledged."""
    why: str | None = None
    """Why it stopped by itself."""
    alarm: Alarm | None = None
    board: BoardStatus | None = None
    """None if the rig was started without one."""
    cautions: tuple[str, ...] = ()
    """What the line cannot do as things stand, such as sort by size with no calibration."""
    waiting: int = 0
    """Parts that the app has not yet collected."""

    @property
    def is_moving(self) -> bool:
        return self.state in ("running", "stopping")
