"""A stand-in for the Uno and its sketch, so that the demo needs no toolchain. One set of tests holds both alike."""

import re
from dataclasses import astuple, dataclass
from typing import Protocol

from labeltool.line_records import ALL_LIGHTS, Bin
from labeltool.rig.board.protocol import HALTS, VERSION, Report, frame, unframe

SHUT_US, OPEN_US = 1000, 2000
SILENCE_MS, DEBOUNCE_MS, MAX_LINE = 2000, 10, 40
BOUNDS = {
    "STATUS": (),
    "LIGHT": (ALL_LIGHTS,),
    "STOP": (),
    "ARM": (),
    "SET": (255, 255, 4),
    "FEED": (255, 255),
    "ROLL": (255, 2000),
    "SORT": (4, 255, 30000),
}


@dataclass(frozen=True)
class Pins:
    """What could be measured at the board's outputs."""

    lights: int
    feed: int
    sort: int
    pulses_us: tuple[int, ...]

    @property
    def open_gates(self) -> list[Bin]:
        return [gate for gate, us in zip(list(Bin)[1:], self.pulses_us, strict=True) if us > (SHUT_US + OPEN_US) / 2]


class Chip(Protocol):
    def run(self, ms: int, received: bytes, *, sensor: bool, button: bool) -> tuple[bytes, Pins]:
        """Run for so long with these inputs. Return what it sent, and its outputs afterwards."""


class StandIn:
    def __init__(self) -> None:
        self._now = self._heard_at = self._agreed_at = 0
        self._lights = self._sensor = self._button = self._delivered = self._strays = 0
        self._unfinished, self._last_line, self._result = b"", b"", ""
        self._enter("reset")

    def run(self, ms: int, received: bytes, *, sensor: bool, button: bool) -> tuple[bytes, Pins]:
        self._button = int(button)
        self._advance()
        *lines, rest = re.split(rb"[\r\n]", self._unfinished + received)
        self._unfinished = rest[: MAX_LINE + 1]
        sent = b"".join(self._hear(line) for line in lines if len(line) <= MAX_LINE)
        for _ in range(ms):
            self._now += 1
            self._sense(sensor)
            self._advance()
        pulses_us = tuple(OPEN_US if gate == self._gate else SHUT_US for gate in range(1, len(Bin)))
        return sent, Pins(self._lights, self._feed, self._sort, pulses_us)

    def _enter(self, state: str, feed: int = 0, sort: int = 0, gate: int = 0, ms: int = 0) -> None:
        self._state, self._feed, self._sort, self._gate = state, feed, sort, gate
        self._move_ms, self._moved_at = ms, self._now

    def _sense(self, blocked: bool) -> None:
        if blocked == self._sensor:
            self._agreed_at = self._now
        elif self._now - self._agreed_at >= DEBOUNCE_MS:
            self._sensor, self._agreed_at = int(blocked), self._now
            if blocked and self._state in ("held", "rolling", "carrying"):
                self._strays = min(self._strays + 1, 255)
            if blocked and self._state == "carrying":
                self._enter("carrying", sort=self._sort, ms=self._move_ms)

    def _advance(self) -> None:
        silent, moved = self._now - self._heard_at > SILENCE_MS, self._now - self._moved_at >= self._move_ms
        if silent:
            self._lights = 0
        if (silent or self._button) and self._state not in HALTS:
            self._enter("silence" if silent else "button")
        elif (self._state == "feeding" and self._sensor) or (self._state == "rolling" and moved):
            self._enter("held")
        elif self._state == "carrying" and moved:
            self._delivered = 0 if self._sensor else self._gate
            self._enter("jam" if self._sensor else "idle")

    def _hear(self, line: bytes) -> bytes:
        if not (heard := unframe(line)):
            return b""
        sequence, (name, *arguments) = heard
        self._heard_at = self._now
        if line != self._last_line:
            self._last_line, self._result = line, self._obey(name, arguments)
        self._advance()
        outputs = self._lights, self._feed, self._sort, self._gate
        report = Report(self._state, *outputs, self._sensor, self._button, self._delivered, self._strays)
        return frame(sequence, self._result, VERSION, *astuple(report))

    def _obey(self, name: str, arguments: list[str]) -> str:
        if name not in BOUNDS or len(arguments) != len(BOUNDS[name]):
            return "bad"
        for word, most in zip(arguments, BOUNDS[name], strict=True):
            if not word.isdecimal() or len(word) > 5 or int(word) > most:
                return "bad"
        return "ok" if self._act(name, list(map(int, arguments))) else "refused"

    def _act(self, name: str, values: list[int]) -> bool:
        match name, self._state, values:
            case "LIGHT", _, [mask]:
                self._lights = mask
            case "STOP", state, _ if state not in HALTS:
                self._enter("stopped")
            case "ARM", state, _ if state in HALTS and not self._button:
                self._enter("idle")
            case "SET", "idle", [feed, sort, gate] if gate != Bin.GOOD.gate or not (feed or sort):
                self._enter("idle", feed, sort, gate)
            case "FEED", "idle", [feed, sort]:
                self._strays = self._delivered = 0
                self._enter("feeding", feed, sort)
            case "ROLL", "held", [sort, ms]:
                self._enter("rolling", sort=sort, ms=ms)
            case "SORT", state, [gate, sort, ms] if state == "held" or (state == "idle" and not gate):
                self._delivered = 0
                self._enter("carrying", sort=sort, gate=0 if self._strays else gate, ms=ms)
            case _:
                return name in ("STATUS", "STOP") or (name == "ARM" and not self._button)
        return True
