"""What the line writes down, in an order that leaves one true record of each part wherever the rig is killed.

A part is entered as soon as it is sensed, as one that went to review. Its judgement is added before any gate opens,
and its bin once the board has confirmed it. No other part is fed until that record is final and the belt is clear.
"""

from uuid import uuid4

from labeltool.errors import RigError
from labeltool.line_records import Alarm, Bin, Part, Settings
from labeltool.records import Record, now
from labeltool.rig.board import Report
from labeltool.rig.judging import shows_no_fault
from labeltool.stats.control import Monitor
from labeltool.store.outbox import Outbox

INTERRUPTED = "The line stopped while it was on the belt."
CROWDED = "Two parts were on the belt at once."

_MEMORY = "line"


class Memory(Record):
    parts: int = 0
    good_parts: int = 0
    belt_is_clear: bool = True
    monitor: Monitor = Monitor()
    alarm: Alarm | None = None


class Logbook:
    """For one thread at a time."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        outbox.release_parts()

    @property
    def memory(self) -> Memory:
        return Memory.model_validate_json(self._outbox.note(_MEMORY) or "{}")

    def enter(self, why: str = INTERRUPTED) -> Part:
        with self._outbox.writing():
            part = Part(uid=uuid4().hex, number=self.memory.parts + 1, at=now(), why=why)
            self._outbox.hold_part(part)
            self._remember(parts=part.number, belt_is_clear=False)
        return part

    def add_judgement(self, part: Part, settings: Settings) -> Part:
        """Return it with the alarm that it raised, if it did."""
        profile, monitor = settings.profile, self.memory.monitor
        good = shows_no_fault(part)
        if raised := monitor.feed(part.mm, profile.tolerances, profile.calibration, good=good, why=part.why):
            part = part.model_copy(update={"alarm": Alarm(uid=uuid4().hex, at=now(), **raised.model_dump())})
        with self._outbox.writing():
            self._outbox.hold_part(_astray(part, INTERRUPTED))
            self._remember(monitor=monitor, alarm=part.alarm)
        return part

    def add_delivery(self, part: Part, report: Report, settings: Settings) -> None:
        """The belt has run its full time."""
        arrived = report.delivered == part.judged.gate and not report.strays
        part = part.model_copy(update={"bin": part.judged}) if arrived else _astray(part, CROWDED)
        with self._outbox.writing():
            self._outbox.hold_part(part)
            if part.bin == Bin.GOOD:
                self._sample(part, settings.keep_one_in)
            for _ in range(report.strays):
                self.enter(CROWDED)
            self.note_belt(clear=True)

    def note_belt(self, *, clear: bool) -> None:
        self._remember(belt_is_clear=clear)

    def acknowledge(self, uid: str) -> None:
        memory = self.memory
        if memory.alarm is None or memory.alarm.uid != uid:
            raise RigError("That alarm has already been acknowledged.")
        memory.monitor.acknowledge()
        self._remember(monitor=memory.monitor, alarm=None)

    def _sample(self, part: Part, keep_one_in: int) -> None:
        good_parts = self.memory.good_parts
        if good_parts % keep_one_in:
            self._outbox.drop_views(part)
        self._remember(good_parts=good_parts + 1)

    def _remember(self, **changes: object) -> None:
        self._outbox.set_note(_MEMORY, self.memory.model_copy(update=changes))


def _astray(part: Part, why: str) -> Part:
    where = f"It was meant for the bin “{part.judged}”, and may have reached it." if part.judged != Bin.REVIEW else None
    return part.model_copy(update={"why": " ".join(filter(None, (why, where, part.why)))})
