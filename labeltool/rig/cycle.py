"""One part's way down the line: feed it, photograph it, judge it, and carry it to its bin."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from labeltool.errors import CameraError
from labeltool.line_records import Bin, Part, Settings, Timing
from labeltool.rig.board import HALTS, BoardError, Report
from labeltool.rig.camera import Shot
from labeltool.rig.hardware import Hardware
from labeltool.rig.judging import Judgement
from labeltool.rig.logbook import Logbook
from labeltool.rig.models import Installed
from labeltool.store.outbox import Outbox
from labeltool.vision.decode import decode, encode_jpeg

PREVIEW_SIDE = 480
WATCH_S = 0.1
MAX_MOVE_S = 120
JUDGES = 2


class Cycle:
    """Its steps raise if the board halts or a camera fails."""

    def __init__(self, hardware: Hardware, outbox: Outbox, logbook: Logbook) -> None:
        self._hardware, self._outbox, self._logbook = hardware, outbox, logbook
        self._pool = ThreadPoolExecutor(JUDGES, "judge")

    def clear_belt(self, timing: Timing) -> None:
        self._send(Bin.REVIEW, timing)
        self._await_end_of("carrying", "idle")
        self._logbook.note_belt(clear=True)

    def feed(self, timing: Timing, stopping: threading.Event) -> bool:
        """Whether a part came before the line was told to stop."""
        board = self._hardware.need_board()
        board.command("FEED", timing.feed_speed, timing.sort_speed)
        while not (report := board.wait_for(lambda now: now.state != "feeding", WATCH_S)):
            self._hardware.check_cameras()
            if stopping.is_set():
                return False
        _expect(report, "held")
        return True

    def sort(self, model: Installed, settings: Settings) -> None:
        part, judgement = self._logbook.enter(), Judgement(self._pool, model, settings)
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
                self._hardware.need_board().command("ROLL", timing.sort_speed, timing.roll_ms)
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
        self._hardware.need_board().command("SORT", to.gate, timing.sort_speed, timing.travel_ms)

    def _await_end_of(self, state: str, expected: str) -> Report:
        board = self._hardware.need_board()
        return _expect(board.wait_for(lambda now: now.state != state, MAX_MOVE_S) or board.report, expected)


def _expect(report: Report, state: str) -> Report:
    if report.state != state:
        raise BoardError(HALTS.get(report.state, "The belt did not do as it was told. Check the sensor and the cable."))
    return report
