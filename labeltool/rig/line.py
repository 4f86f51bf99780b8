"""The sorting line's controls: start, stop, outputs by hand, and alarms."""

import logging
import threading
from contextlib import suppress

from pydantic import ValidationError

from labeltool.errors import LabeltoolError, RigError, StoreError, in_words
from labeltool.line_records import Bin, LineStatus, Manual, Settings
from labeltool.rig.board import BoardError
from labeltool.rig.cycle import Cycle
from labeltool.rig.hardware import SIMULATOR, Hardware
from labeltool.rig.judging import cautions
from labeltool.rig.logbook import Logbook
from labeltool.rig.models import Models
from labeltool.store.outbox import Outbox

RESTARTED = "The rig was restarted, and a part may be on the belt. Starting the line takes it to the end."

_SETTINGS = "settings"

logger = logging.getLogger(__name__)


class Line:
    """It never starts by itself: after any fault it stands still until a person starts it again."""

    def __init__(self, hardware: Hardware, models: Models, outbox: Outbox) -> None:
        self._hardware, self._models, self._outbox, self._logbook = hardware, models, outbox, Logbook(outbox)
        self.settings: Settings | None = None
        with suppress(ValidationError):  # There are none, or they are another release's. The app sends them again.
            self.settings = Settings.model_validate_json(outbox.note(_SETTINGS) or "")
        self._cycle = Cycle(hardware, outbox, self._logbook)
        self._changing, self._stopping = threading.Lock(), threading.Event()
        self._thread = threading.Thread()
        self._why = None if self._logbook.memory.belt_is_clear else RESTARTED

    def configure(self, settings: Settings) -> None:
        self._outbox.set_note(_SETTINGS, settings)
        self.settings = settings

    def status(self) -> LineStatus:
        board, moving = self._hardware.board, self._thread.is_alive()
        status = LineStatus(
            state="stopping" if self._stopping.is_set() else "running",
            board=board.status() if board else None,
            cautions=(*self._hardware.cautions(), *cautions(self._models.current, self.settings)),
            waiting=self._outbox.count_parts(),
        )
        if moving:
            return status
        alarm = self._logbook.memory.alarm
        return status.model_copy(
            update={"state": "suspended" if alarm else "stopped", "alarm": alarm, "why": self._why}
        )

    def start(self) -> None:
        with self._changing:
            if self._thread.is_alive():
                return
            self._check_ready()
            self._outbox.release_parts()
            self._command("STOP")
            self._command("ARM")
            self._why = None
            self._stopping.clear()
            self._thread = threading.Thread(target=self._run, name="line", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        with self._changing:
            self._stopping.set()
            if not self._thread.is_alive():
                self._halt()

    def set_by_hand(self, manual: Manual) -> None:
        with self._changing:
            self._need_standstill()
            if manual.lights is not None:
                self._hardware.lit_by_hand = True
                self._command("LIGHT", manual.lights)
            if moves := manual.model_dump(exclude={"lights"}, exclude_none=True):
                wanted = self._hardware.need_board().status().model_copy(update=moves)
                self._move_by_hand(wanted.feed_speed, wanted.sort_speed, wanted.gate)

    def acknowledge(self, uid: str) -> None:
        with self._changing:
            self._need_standstill()
            self._logbook.acknowledge(uid)

    def _need_standstill(self) -> None:
        if self._thread.is_alive():
            raise RigError("The line is running. Stop it first.")

    def _move_by_hand(self, feed: int, sort: int, gate: Bin) -> None:
        if feed or sort:
            if gate == Bin.GOOD:
                raise RigError("No belt runs by hand while the good gate is open, since nothing has judged its parts.")
            self._logbook.note_belt(clear=False)
        self._command("ARM")
        self._command("SET", feed, sort, gate.gate)

    def _check_ready(self) -> None:
        if self.settings is None or self.settings.profile.kind != "part":
            raise RigError("Only a workspace for parts has a sorting line.")
        if alarm := self._logbook.memory.alarm:
            raise RigError(f"Acknowledge the alarm first. {alarm.message}")
        real_board = self._hardware.need_board().status().port != SIMULATOR
        if real_board and not all(camera.live for camera in self._hardware.cameras):
            raise RigError("A simulator, a folder or a video file cannot sort real parts. Choose a real camera.")
        self._hardware.camera()
        self._outbox.check_room()

    def _run(self) -> None:
        try:
            while not self._stopping.is_set() and not self._logbook.memory.alarm and self.settings:
                self._next_part(self.settings)
        except (LabeltoolError, OSError) as error:
            self._why = in_words(error)
        except Exception:
            logger.exception("The line stopped.")
            self._why = "The line stopped because of a fault in the rig. The rig's log has more."
        finally:
            self._halt()
            with suppress(StoreError):  # The disk is full. Starting the line or the rig releases them.
                self._outbox.release_parts()

    def _next_part(self, settings: Settings) -> None:
        self._outbox.check_room()
        self._hardware.light(settings.timing.settle_ms)
        if not self._logbook.memory.belt_is_clear:
            self._cycle.clear_belt(settings.timing)
        elif self._cycle.feed(settings.timing, self._stopping):
            self._cycle.sort(self._models.current, self.settings or settings)  # They may have changed during the wait.
            self._outbox.release_parts()

    def _command(self, *words: object) -> None:
        self._hardware.need_board().command(*words)

    def _halt(self) -> None:
        if self._hardware.board:
            with suppress(BoardError):  # Then the board halts by itself.
                self._hardware.board.command("STOP")
