"""The lines that host and board exchange. firmware/PROTOCOL.md describes them."""

import re
from binascii import crc_hqx
from dataclasses import dataclass
from typing import Self

VERSION = 1
BAUD = 115200
SEQUENCES = 2**16

HALTS = {
    "reset": "The board restarted. Check its power and cable.",
    "stopped": "The rig lost touch with the board for a moment. Check its cable.",
    "silence": "The board did not hear from the rig for two seconds. Check its cable, and this computer's load.",
    "button": "The stop button was pressed.",
    "jam": "A part is stuck at the sensor. Take it out, and check the sorting belt.",
}

_ARMED = ("idle", "feeding", "held", "rolling", "carrying")
_MOST = (15, 255, 255, 4, 1, 1, 4, 255)
"""Of each number in a report."""
_LINE = re.compile(rb"(([0-9]{1,5})(?: ([ -)+-~]*))?)\*([0-9A-F]{4})")


@dataclass(frozen=True)
class Report:
    """The board's state, which comes with every reply."""

    state: str
    lights: int
    feed: int
    sort: int
    gate: int
    sensor: int
    button: int
    delivered: int
    strays: int

    @classmethod
    def from_words(cls, words: list[str]) -> Self:
        """Raises `ValueError` unless they are a report's."""
        state, *numbers = words
        bounded = all(word.isdecimal() and int(word) <= most for word, most in zip(numbers, _MOST, strict=True))
        if not bounded or state not in (*_ARMED, *HALTS):
            raise ValueError(f"{words} is no report.")
        return cls(state, *map(int, numbers))


def frame(*words: object) -> bytes:
    text = " ".join(map(str, words)).encode()
    return b"%s*%04X\n" % (text, crc_hqx(text, 0xFFFF))


def unframe(line: bytes) -> tuple[int, list[str]] | None:
    """The sequence number and the other words of a line without its ending. None if it is damaged."""
    found = _LINE.fullmatch(line)
    if not found or int(found[4], 16) != crc_hqx(found[1], 0xFFFF) or int(found[2]) >= SEQUENCES:
        return None
    return int(found[2]), (found[3] or b"").decode().split(" ")
