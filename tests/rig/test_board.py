"""The real driver, through pyserial and a pty."""

import os
import random
import shutil
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.workbench import Cable
from labeltool.rig import devices
from labeltool.rig.board import Board, BoardError, driver
from labeltool.rig.board.driver import Link
from labeltool.rig.board.flash import flash
from labeltool.rig.board.protocol import frame, unframe
from labeltool.rig.simulator.conveyor import Conveyor, SimulatedPort
from labeltool.rig.simulator.uno import StandIn
from tests.serving import eventually


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def plugged(stack, tmp_path):
    def plug(chip, name="uno"):
        return stack.enter_context(closing(Cable(tmp_path / name, SimulatedPort(chip, Conveyor(iter([]), 1000)))))

    return plug


@pytest.fixture
def connected(stack):
    def connect(port):
        board = stack.enter_context(closing(Board(str(port))))
        eventually(lambda: board.status().problem is None)
        return board

    return connect


def list_ports(monkeypatch, vendors):
    found = [SimpleNamespace(device=str(path), vid=vendor) for path, vendor in vendors.items()]
    monkeypatch.setattr(devices, "comports", lambda: found)


def test_commands_reach_the_pins_and_closing_leaves_all_at_rest(chip, plugged, connected):
    with closing(cable := plugged(chip)):
        board = connected(cable.path)
        for words in (["ARM"], ["LIGHT", 5], ["SET", 100, 200, 3]):
            board.command(*words)
        eventually(lambda: cable.board.pins.pulses_us == pytest.approx((1000, 1000, 2000, 1000), abs=10))
        assert (cable.board.pins.lights, cable.board.pins.feed, cable.board.pins.sort) == (5, 100, 200)
        board.close()
        eventually(lambda: not cable.board.pins.open_gates)
        assert (cable.board.pins.lights, cable.board.pins.feed, cable.board.pins.sort) == (0, 0, 0)


def test_it_waits_out_a_board_that_is_deaf_after_its_port_is_opened(plugged, stack):
    cable, awake_at = plugged(StandIn()), time.monotonic() + 2
    cable.garble = lambda data: data if time.monotonic() > awake_at else b""
    board = stack.enter_context(closing(Board(str(cable.path))))
    board.await_first_try()
    assert board.command("LIGHT", 3).lights == 3


def test_on_a_noisy_line_every_command_gets_its_own_answer(simavr, plugged, connected, monkeypatch):
    monkeypatch.setattr(driver, "REPLY_WAIT_S", 0.05)
    rng = random.Random(0)
    with closing(cable := plugged(simavr)):
        cable.garble = lambda data: b"".join(
            bytes([byte]) if rng.random() > 0.004 else rng.randbytes(rng.randrange(3)) for byte in data
        )
        monkeypatch.setattr(Link.ask, "__kwdefaults__", {"tries": 100})
        board = connected(cable.path)
        assert [board.command("LIGHT", mask % 16).lights for mask in range(64)] == [mask % 16 for mask in range(64)]
        board.close()


def test_a_pulled_cable_is_reported_and_the_board_is_found_again_halted(plugged, connected):
    cable = plugged(StandIn())
    board = connected(cable.path)
    board.command("ARM")
    board.command("FEED", 200, 160)
    cable.pull()
    with pytest.raises(BoardError, match=r"[Pp]lug"):
        board.wait_for(lambda report: False, 60)
    cable.plug()
    eventually(lambda: board.status().problem is None)
    assert board.report.feed == 0
    with pytest.raises(BoardError, match="cable"):
        board.command("FEED", 200, 160)


def test_auto_opens_only_unos_and_follows_the_board_to_another_port(plugged, connected, monkeypatch, tmp_path):
    modem, first, second, heard = plugged(StandIn(), "modem"), plugged(StandIn(), "a"), plugged(StandIn(), "b"), []
    modem.garble = lambda data: heard.append(data) or data
    list_ports(monkeypatch, {modem.path: 0x1234, first.path: 0x2341})
    board = connected("auto")
    assert board.status().port == str(first.path)
    list_ports(monkeypatch, {modem.path: 0x1234})
    first.pull()
    eventually(lambda: "No Arduino Uno" in (board.status().problem or ""))
    list_ports(monkeypatch, {second.path: 0x1A86})
    eventually(lambda: board.status().port == str(second.path))
    assert not heard


def test_a_port_in_use_is_not_opened_twice(plugged, connected, stack):
    cable = plugged(StandIn())
    connected(cable.path)
    second = stack.enter_context(closing(Board(str(cable.path))))
    second.await_first_try()
    assert "no other program" in second.status().problem


class Scripted:
    """A port that answers each command with these pieces, one a read. A function among them is given the sequence."""

    def __init__(self, *pieces):
        self.pieces, self.left = pieces, b""

    def write(self, data):
        sequence = unframe(data.strip())[0]
        self.left = b"".join(piece(sequence) if callable(piece) else piece for piece in self.pieces)

    def readline(self, size):
        piece = b"".join(self.left[:7].partition(b"\n")[:2])
        self.left = self.left[len(piece) :]
        return piece


@given(noise=st.binary(max_size=300))
def test_noise_and_other_commands_replies_are_passed_over(noise):
    def reply(offset, lights):
        return lambda sequence: frame((sequence + offset) % 65536, f"ok 1 idle {lights} 0 0 0 0 0 0 0")

    assert Link(Scripted(noise, b"\n", reply(-1, 9), reply(0, 3))).ask("STATUS")[1].lights == 3


@pytest.mark.parametrize("wrong", [[], ["0", "0"], [""], ["256"], ["-1"], ["+1"], ["1_0"], ["1e1"], ["x"]])
def test_a_well_framed_reply_with_any_one_word_wrong_asks_for_a_flash(wrong):
    sound = ["1", "idle", "15", "255", "255", "4", "1", "1", "4", "255"]
    assert Link(Scripted(lambda sequence: frame(sequence, "ok", *sound))).ask("STATUS")[1].gate == 4
    for place in range(len(sound)):
        words = [*sound[:place], *wrong, *sound[place + 1 :]]
        with pytest.raises(BoardError, match="labeltool flash"):
            Link(Scripted(lambda sequence, words=words: frame(sequence, "ok", *words))).ask("STATUS")


@given(text=st.text(st.characters(min_codepoint=32, max_codepoint=126, exclude_characters="*"), max_size=45))
def test_any_well_framed_text_asks_for_a_flash(text):
    with pytest.raises(BoardError, match="labeltool flash"):
        Link(Scripted(lambda sequence: frame(sequence, "ok 1", text))).ask("STATUS")


@given(place=st.integers(0, 22), byte=st.integers(0, 255))
def test_any_one_wrong_byte_is_caught(place, byte):
    line = frame(17, "SORT 1 160 4000").rstrip()
    damaged = line[:place] + bytes([byte]) + line[place + 1 :]
    assert unframe(damaged) == ((17, ["SORT", "1", "160", "4000"]) if damaged == line else None)


def test_flash_hands_avrdude_the_compiled_sketch_and_never_guesses_a_port(firmware, tmp_path, monkeypatch):
    avrdude = tmp_path / "avrdude"
    avrdude.write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/asked"; cp rig.hex "{tmp_path}"')
    avrdude.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    list_ports(monkeypatch, {tmp_path / "a": 0x2341, tmp_path / "b": 0x2341})
    with pytest.raises(BoardError, match="Choose one"):
        flash(None)
    list_ports(monkeypatch, {tmp_path / "a": 0x2341, tmp_path / "b": None})
    assert f"-P {flash(None)} " in (tmp_path / "asked").read_text()
    assert (tmp_path / "rig.hex").read_bytes() == (firmware / "rig.hex").read_bytes()


def test_flash_says_what_is_wrong(firmware, tmp_path, monkeypatch):
    (tmp_path / "avrdude").symlink_to(shutil.which("false"))  # It fails without a word.
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(BoardError, match="was not flashed"):
        flash(str(tmp_path / "absent"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BoardError, match=r"apt install .*rig\.ino in the Arduino IDE"):
        flash(str(tmp_path / "absent"))
