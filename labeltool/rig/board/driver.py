"""Keep in touch with the board over a serial port, and find it again when it has been unplugged."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Protocol

import serial

from labeltool.errors import RigError
from labeltool.line_records import Bin, BoardStatus
from labeltool.rig import devices
from labeltool.rig.board.protocol import BAUD, HALTS, SEQUENCES, VERSION, Report, frame, unframe

AUTO = "auto"
POLL_S = 0.02
"""Asking for the board's state is also the heartbeat that keeps it from halting."""
REPLY_WAIT_S = 0.2
TRIES = 10
FIRST_TRIES = 25
"""Opening the port restarts an Uno, which then hears nothing for a second or two."""
RECONNECT_S = 0.5
MAX_REPLY = 64

CONNECTING = "The rig is connecting to the board. Try again in a moment."
NONE_FOUND = "No Arduino Uno was found. Plug it in, or name its port."
UNPLUGGED = "The board's cable was pulled, or it lost power. Plug it in again."
MUTE = "The board does not answer. Check its cable. If it is new, run `labeltool flash`."
PRESSED = "The stop button is pressed, or its wire is loose. Release it."


class BoardError(RigError):
    """The board cannot be reached, or would not do something."""


class Port(Protocol):
    """As much of `serial.Serial` as is used."""

    def write(self, data: bytes, /) -> int | None: ...
    def readline(self, size: int, /) -> bytes: ...
    def close(self) -> None: ...


def open_serial(name: str) -> Port:
    try:
        return serial.Serial(name, BAUD, timeout=REPLY_WAIT_S, write_timeout=1, exclusive=True)
    except Exception as error:  # Includes `termios.error`, which is no `OSError`, and does not exist on Windows.
        raise BoardError(
            f"The port {name} cannot be opened. Check that the board is plugged in, that no other program is using "
            "it and, on Linux, that you are in the dialout group."
        ) from error


class Link:
    """One opening of the port."""

    def __init__(self, port: Port) -> None:
        self._port = port
        # At random, so that nothing left over from an earlier opening passes for a reply or a repeat.
        self._sequence = random.randrange(SEQUENCES)
        self._unfinished = b""

    def ask(self, *words: object, tries: int = TRIES) -> tuple[str, Report]:
        """The result and the board's state. Sending it again is safe, because the board acts on it once."""
        self._sequence = (self._sequence + 1) % SEQUENCES
        try:
            for _ in range(tries):
                self._port.write(b"\n" + frame(self._sequence, *words))
                if reply := self._await_reply():
                    return _understood(reply)
        except OSError as error:
            raise BoardError(UNPLUGGED) from error
        raise BoardError(MUTE)

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()

    def _await_reply(self) -> list[str] | None:
        deadline = time.monotonic() + REPLY_WAIT_S
        while time.monotonic() < deadline:
            # On a time-out, `readline` gives what it has so far.
            line, ended, _ = (self._unfinished + self._port.readline(MAX_REPLY)).partition(b"\n")
            self._unfinished = b"" if ended else line[-MAX_REPLY:]
            if ended and (reply := unframe(line)) and reply[0] == self._sequence:
                return reply[1]
        return None


def _understood(words: list[str]) -> tuple[str, Report]:
    with suppress(ValueError):
        if words[1:2] == [str(VERSION)]:
            return words[0], Report.from_words(words[2:])
    raise BoardError(f"The board's firmware is not version {VERSION}. Stop the rig and run `labeltool flash`.")


class Board:
    """Any thread may call it. While the board is away it raises `BoardError`, and a thread keeps looking."""

    def __init__(self, port: str, opener: Callable[[str], Port] = open_serial) -> None:
        self._wanted, self._port, self._opener = port, port, opener
        self._talking, self._news = threading.Lock(), threading.Condition()
        self._link: Link | None = None
        self._report: Report | None = None
        self._problem = CONNECTING
        self.lights_changed_at = time.monotonic()
        self._closed = threading.Event()
        self._keeper = threading.Thread(target=self._keep_in_touch, name="board", daemon=True)
        self._keeper.start()

    @property
    def report(self) -> Report:
        if (report := self._report) is None:
            raise BoardError(self._problem)
        return report

    def status(self) -> BoardStatus:
        if (report := self._report) is None:
            return BoardStatus(port=self._port, problem=self._problem)
        return BoardStatus(
            port=self._port,
            firmware=VERSION,
            lights=report.lights,
            feed_speed=report.feed,
            sort_speed=report.sort,
            gate=list(Bin)[report.gate],
            sensor=bool(report.sensor),
            stop_pressed=bool(report.button),
        )

    def command(self, *words: object) -> Report:
        with self._talking:
            if self._link is None:
                raise BoardError(self._problem)
            try:
                result, report = self._link.ask(*words)
            except BoardError as error:
                self._publish(None, None, str(error))
                raise
            self._publish(self._link, report)
        if result != "ok":
            refusal = f"The board refused {words[0]} while {report.state}."
            raise BoardError(PRESSED if report.button else HALTS.get(report.state, refusal))
        return report

    def wait_for(self, wanted: Callable[[Report], object], seconds: float) -> Report | None:
        """None if the time runs out first."""
        with self._news:
            return self.report if self._news.wait_for(lambda: wanted(self.report), seconds) else None

    def await_first_try(self) -> None:
        """Until the board has answered or it is known why not."""
        with self._news:
            self._news.wait_for(lambda: self._report or self._problem != CONNECTING, 2 * FIRST_TRIES * REPLY_WAIT_S)

    def close(self) -> None:
        with suppress(BoardError):
            self.command("STOP")
            self.command("LIGHT", 0)
        self._closed.set()
        self._keeper.join(TRIES * REPLY_WAIT_S)

    def _publish(self, link: Link | None, report: Report | None, problem: str = UNPLUGGED) -> None:
        with self._news:
            if not (report and self._report and report.lights == self._report.lights):
                self.lights_changed_at = time.monotonic()
            self._problem, self._link, self._report = problem, link, report
            self._news.notify_all()

    def _keep_in_touch(self) -> None:
        while not self._closed.is_set():
            names = [port.source for port in devices.ports() if port.likely] if self._wanted == AUTO else [self._wanted]
            if not names:
                self._publish(None, None, NONE_FOUND)
            for name in names:
                try:
                    self._stay_with(name)
                except BoardError as error:
                    self._publish(None, None, str(error))
            self._closed.wait(RECONNECT_S)

    def _stay_with(self, name: str) -> None:
        with closing(Link(self._opener(name))) as link:
            # Not every board restarts when its port is opened, so it may still be in the middle of something.
            _, report = link.ask("STOP", tries=FIRST_TRIES)
            self._port = name
            self._publish(link, report)
            while not self._closed.wait(POLL_S):
                self.command("STATUS")
