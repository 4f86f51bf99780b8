"""The sorting line: feed one part, photograph it, judge it, and carry it to its bin."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from labeltool.errors import CameraError, LabeltoolError, RigError
from labeltool.line_records import Bin, LineStatus, Manual, Part, Settings, Timing
from labeltool.rig.board import HALTS, BoardError, Report
from labeltool.rig.camera import Shot
from labeltool.rig.hardware import SIMULATOR, Hardware
from labeltool.rig.judging import Judgement, cautions
from labeltool.rig.logbook import Logbook
from labeltool.rig.models import Models
from labeltool.store.outbox import Outbox
from labeltool.vision.decode import decode, encode_jpeg

PREVIEW_SIDE = 480
WATCH_S = 0.1
MAX_MOVE_S = 120
JUDGES = 2

_SETTINGS = "settings"

logger = logging.getLogger(__name__)


class Line:
    """It never starts by itself: after any fault it stands still until a person starts it again."""

    def __init__(self, hardware: Hardware, models: Models, outbox: Outbox) -> None:
        self._hardware, self._models, self._outbox, self._logbook = hardware, models, outbox, Logbook(outbox)
        saved = outbox.note(_SETTINGS)
        self.settings = Settings.model_validate_json(saved) if saved else None
        self._pool = ThreadPoolExecutor(JUDGES, "judge")
        self._changing, self._stopping = threading.Lock(), threading.Event()
        self._thread = threading.Thread()
        self._why: str | None = None

    def configure(self, settings: Settings) -> None:
        self._outbox.set_note(_SETTINGS, settings)
        self.settings = settings

    def status(self) -> LineStatus:
        moving, board = self._thread.is_alive(), self._hardware.board
        alarm = None if moving else self._logbook.memory.alarm
        return LineStatus(
            state=("stopping" if self._stopping.is_set() else "running")
            if moving
            else "suspended"
            if alarm
            else "stopped",
            why=self._why,
            alarm=alarm,
            board=board.status() if board else None,
            cautions=(
                *self._camera_cautions(),
                *(cautions(self._models.current, self.settings) if self.settings else ()),
            ),
            waiting=self._outbox.count_parts(),
        )

    def start(self) -> None:
        with self._changing:
            if self._thread.is_alive():
                return
            self._check_ready()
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

    def _camera_cautions(self) -> list[str]:
        found = [camera.caution for camera in self._hardware.cameras if camera.caution]
        for camera in self._hardware.cameras:
            try:
                camera.check()
            except CameraError as error:
                found.append(str(error))
        return found

    def _check_ready(self) -> None:
        if self.settings is None or self.settings.profile.kind != "part":
            raise RigError("Only a workspace for parts has a sorting line.")
        if alarm := self._logbook.memory.alarm:
            raise RigError(f"Acknowledge the alarm first. {alarm.message}")
        real_board = self._hardware.need_board().status().port != SIMULATOR
        if real_board and any(camera.simulated for camera in self._hardware.cameras):
            raise RigError("A simulated camera cannot sort real parts. Choose a real one.")
        self._outbox.check_room()

    def _run(self) -> None:
        try:
            while not self._stopping.is_set() and not self._logbook.memory.alarm and self.settings:
                self._next_part(self.settings)
        except LabeltoolError as error:
            self._why = str(error)
        except Exception:
            logger.exception("The line stopped.")
            self._why = "The line stopped because of a fault in the rig. The rig's log has more."
        finally:
            self._halt()
            self._outbox.release_parts()

    def _next_part(self, settings: Settings) -> None:
        self._outbox.check_room()
        self._hardware.light(settings.timing.settle_ms)
        if not self._logbook.memory.belt_is_clear:
            self._send(Bin.REVIEW, settings.timing)
            self._await_end_of("carrying", "idle")
            self._logbook.note_belt(clear=True)
        elif self._feed(settings.timing):
            self._sort(self._logbook.enter(), self.settings or settings)  # They may have changed during the wait.
            self._outbox.release_parts()

    def _feed(self, timing: Timing) -> bool:
        """Whether a part came before the line was told to stop."""
        self._command("FEED", timing.feed_speed, timing.sort_speed)
        while not (report := self._hardware.need_board().wait_for(lambda now: now.state != "feeding", WATCH_S)):
            self._hardware.check_cameras()
            if self._stopping.is_set():
                return False
        _expect(report, "held")
        return True

    def _sort(self, part: Part, settings: Settings) -> None:
        judgement = Judgement(self._pool, self._models.current, settings)
        try:
            shots = self._photograph(part, judgement, settings.timing)
        except CameraError as error:
            self._deliver(part.model_copy(update={"why": str(error)}), settings, [])
            raise
        self._deliver(judgement.of(part), settings, shots)

    def _photograph(self, part: Part, judgement: Judgement, timing: Timing) -> list[Shot]:
        """One view from each camera, and then the first camera's again after each roll."""
        shots: list[Shot] = []
        for roll in range(timing.rolls + 1):
            if roll:
                self._command("ROLL", timing.sort_speed, timing.roll_ms)
                self._await_end_of("rolling", "held")
            time.sleep(timing.settle_ms / 1000)
            first, *others = [self._hardware.camera().capture()] if roll else self._hardware.capture_all()
            views = {roll: first} | dict(enumerate(others, timing.rolls + 1))
            for view, shot in views.items():
                judgement.add(view, shot.data, measured=shot is first)
            for view, shot in views.items():
                self._outbox.add_view(part, view, shot.data)
            shots += views.values()
        return shots

    def _deliver(self, part: Part, settings: Settings, shots: list[Shot]) -> None:
        part = self._logbook.add_judgement(part, settings)
        self._send(part.judged, settings.timing)
        if shots:
            compute_ms = 1000 * (time.monotonic() - max(shot.taken_at for shot in shots))
            part = part.model_copy(update={"compute_ms": round(compute_ms, 1)})
            small = decode(shots[0].data, at_least=PREVIEW_SIDE)
            self._outbox.add_preview(part, encode_jpeg(small, long_side=PREVIEW_SIDE, quality=80))
        self._logbook.add_delivery(part, self._await_end_of("carrying", "idle"), settings)

    def _send(self, to: Bin, timing: Timing) -> None:
        self._command("SORT", to.gate, timing.sort_speed, timing.travel_ms)

    def _await_end_of(self, state: str, expected: str) -> Report:
        board = self._hardware.need_board()
        return _expect(board.wait_for(lambda now: now.state != state, MAX_MOVE_S) or board.report, expected)

    def _command(self, *words: object) -> None:
        self._hardware.need_board().command(*words)

    def _halt(self) -> None:
        if self._hardware.board:
            with suppress(BoardError):  # Then the board halts by itself.
                self._hardware.board.command("STOP")


def _expect(report: Report, state: str) -> Report:
    if report.state != state:
        raise BoardError(HALTS.get(report.state, "The belt did not do as it was told. Check the sensor and the cable."))
    return report
