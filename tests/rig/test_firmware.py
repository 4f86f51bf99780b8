"""The contract in firmware/PROTOCOL.md, for the compiled sketch and for its stand-in. All times are simulated."""

import random
import re

import pytest

from labeltool.line_records import Bin
from labeltool.resources import shipped
from labeltool.rig.board.protocol import Report, frame, unframe
from labeltool.rig.simulator.uno import BOUNDS, StandIn

SHUT = (1000,) * 4


class Bench:
    def __init__(self, chip):
        self.chip, self.sequence, self.sensor, self.button = chip, 0, False, False
        self.wait(50)

    def wait(self, ms, data=b""):
        sent, self.pins = self.chip.run(ms, data, sensor=self.sensor, button=self.button)
        return sent

    def ask(self, text):
        self.sequence += 1
        sequence, (result, version, *words) = unframe(self.wait(15, frame(self.sequence, text)).rstrip())
        assert (sequence, version) == (self.sequence, "1")
        self.report = Report.from_words(words)
        return result

    def do(self, *commands):
        assert [self.ask(command) for command in commands] == ["ok"] * len(commands)
        return self.report

    def sense(self, blocked):
        self.sensor = blocked
        self.wait(20)

    def hold_a_part(self):
        self.do("ARM", "FEED 200 160")
        self.sense(True)

    def shows(self, feed, sort, pulses_us):
        self.wait(25)  # A servo hears of a change with its next pulse.
        return (self.pins.feed, self.pins.sort, *self.pins.pulses_us) == pytest.approx((feed, sort, *pulses_us), abs=10)


def opened(gate):
    return tuple(2000 if number == gate else 1000 for number in range(1, 5))


@pytest.fixture
def bench(chip):
    return Bench(chip)


def test_it_starts_halted_and_moves_nothing_until_it_is_armed(bench):
    assert bench.do("STATUS").state == "reset"
    assert {bench.ask(move) for move in ("SET 9 9 2", "FEED 9 9", "ROLL 9 9", "SORT 0 9 9")} == {"refused"}
    assert bench.shows(0, 0, SHUT) and bench.pins.lights == 0
    assert bench.do("ARM").state == "idle"


def test_lights_switch_even_with_no_stop_button_wired(bench):
    bench.button = True
    for mask in (1, 2, 4, 8, 15, 0):
        assert bench.do(f"LIGHT {mask}").lights == bench.pins.lights == mask


@pytest.mark.parametrize("speeds", [(1, 254), (255, 0), (0, 255), (128, 64)])
def test_each_belt_gets_its_duty(bench, speeds):
    bench.do("ARM", "SET {} {} 0".format(*speeds))
    assert (bench.pins.feed, bench.pins.sort) == speeds


@pytest.mark.parametrize("gate", range(5))
def test_a_part_is_held_rolled_and_carried_to_one_gate(bench, gate):
    bench.do("ARM", "FEED 200 160")
    assert bench.shows(200, 160, SHUT)
    bench.sense(True)
    assert bench.shows(0, 0, SHUT) and bench.do("STATUS").state == "held"
    bench.do("ROLL 90 100")
    assert bench.shows(0, 90, SHUT)
    bench.wait(80)
    assert bench.shows(0, 0, SHUT)
    bench.do(f"SORT {gate} 160 500")
    bench.sense(False)
    bench.wait(400)
    assert bench.shows(0, 160, opened(gate)) and bench.do("STATUS").delivered == 0
    bench.wait(50)
    assert bench.shows(0, 0, SHUT)
    assert (bench.do("STATUS").state, bench.report.delivered) == ("idle", gate)


def test_a_gate_opens_onto_a_moving_belt_only_for_a_held_part(bench):
    bench.do("ARM")
    assert {bench.ask(text) for text in ("SORT 1 160 500", "SET 1 0 1", "SET 0 1 1")} == {"refused"}
    bench.do("SET 0 0 1")
    assert bench.shows(0, 0, opened(Bin.GOOD.gate))
    bench.do("FEED 200 160")
    assert bench.shows(200, 160, SHUT) and bench.ask("SORT 1 160 500") == "refused"


@pytest.mark.parametrize("halt", ["silence", "button", "stopped"])
def test_a_halt_stops_the_belts_and_shuts_the_good_gate_until_it_is_armed_again(bench, halt):
    bench.hold_a_part()
    bench.do("LIGHT 15", "SORT 1 160 30000")
    bench.sense(False)
    bench.wait(1800, b"noise\n1 STATUS*0000\n")
    assert bench.shows(0, 160, opened(1))
    if halt == "button":
        bench.button = True
        bench.wait(2)
        assert bench.pins.sort == 0 and bench.ask("ARM") == "refused"
        bench.button = False
    elif halt == "stopped":
        bench.do("STOP")
    bench.wait(200)
    assert bench.shows(0, 0, SHUT) and bench.pins.lights == (0 if halt == "silence" else 15)
    assert (bench.ask("FEED 9 9"), bench.report.state, bench.report.delivered) == ("refused", halt, 0)
    assert bench.do("ARM").state == "idle"


def test_a_repeated_command_acts_once(bench):
    bench.hold_a_part()
    roll = frame(500, "ROLL 90 100")
    assert b" ok 1 rolling " in bench.wait(150, roll)
    assert b" ok 1 held " in bench.wait(15, roll) and bench.pins.sort == 0
    assert b" ok 1 rolling " in bench.wait(15, frame(501, "ROLL 90 100"))


@pytest.mark.parametrize("when", ["held", "carrying"])
def test_a_second_part_too_close_behind_takes_both_to_the_end(bench, when):
    bench.hold_a_part()
    if when == "carrying":
        bench.do("SORT 1 160 500")
    bench.sense(False)
    bench.wait(300)
    bench.sense(True)
    if when == "held":
        bench.do("SORT 1 160 500")
    bench.sense(False)
    bench.wait(400)
    assert bench.shows(0, 160, SHUT)
    bench.wait(100)
    assert (bench.do("STATUS").state, bench.report.delivered, bench.report.strays) == ("idle", 0, 1)


def test_a_part_that_never_leaves_the_sensor_is_a_jam(bench):
    bench.hold_a_part()
    bench.do("SORT 1 160 100")
    bench.wait(120)
    assert (bench.do("STATUS").state, bench.report.delivered) == ("jam", 0)


def test_a_flicker_of_the_sensor_is_no_part(bench):
    bench.do("ARM", "FEED 200 160")
    for bench.sensor in [True, False] * 10:
        bench.wait(4)
    assert bench.do("STATUS").state == "feeding"


def test_every_value_is_bounded(bench):
    bench.do("ARM")
    for name, bounds in BOUNDS.items():
        assert bench.ask(" ".join([name, *["0"] * (len(bounds) + 1)])) == "bad"
        for place, most in enumerate(bounds):
            for wrong in (most + 1, 65536, 65537, -1, "1.0", "", "000001"):
                values = [str(wrong) if other == place else "0" for other in range(len(bounds))]
                assert bench.ask(" ".join([name, *values])) == "bad"
    assert bench.shows(0, 0, SHUT)


def test_the_longest_reply_is_sent_and_the_protocols_example_is_true(bench):
    command, reply = re.findall(rb"^    (17 .*\n)", (shipped("firmware") / "PROTOCOL.md").read_bytes(), re.MULTILINE)
    bench.hold_a_part()
    bench.do("LIGHT 15")
    assert bench.wait(15, command) == reply
    bench.do("STOP", "ARM", "FEED 255 255", "SORT 4 255 30000")
    for blocked in [False, True] * 101:
        bench.sense(blocked)
        bench.wait(15, frame(1, "STATUS"))
    bench.sequence = 65534
    assert (bench.ask("FEED 1 1"), bench.report.strays) == ("refused", 101)


def test_the_watchdog_restarts_a_stuck_sketch_with_the_belts_stopped(simavr):
    bench = Bench(simavr)
    bench.hold_a_part()
    bench.do("SORT 1 160 30000")
    simavr.run(400, b"", sensor=True, button=False, hang=True)
    assert bench.shows(0, 0, SHUT) and bench.do("STATUS").state == "reset"


def test_a_flood_of_commands_does_not_hold_up_the_stop_button(simavr):
    bench = Bench(simavr)
    bench.do("ARM", "FEED 200 160")
    bench.wait(30, b"".join(frame(number, "STATUS") for number in range(300)))
    bench.button = True
    bench.wait(3)
    assert (bench.pins.feed, bench.pins.sort) == (0, 0)


def test_raw_noise_of_any_length_gets_no_reply_and_changes_nothing(bench):
    rng = random.Random(0)
    bench.hold_a_part()
    before = bench.do("LIGHT 5")
    for length in [*range(36, 46), 63, 64, 65, 255, 256, 257, 1000]:
        for noise in (rng.randbytes(length), bytes(rng.choices(b"0123456789 *SORT%", k=length))):
            assert bench.wait(length // 5, noise + b"\n") == b""
            assert bench.do("STATUS") == before
    assert bench.shows(0, 0, SHUT)


def fuzzed_line(rng, sequence):
    """A command that is sound, or well framed nonsense, or damaged on its way. No move in it ends by itself."""
    name = rng.choice([*BOUNDS, "ARM", "FEED", "SORT"])
    values = [most if most > 255 else rng.choice([0, 1, most, rng.randint(0, most)]) for most in BOUNDS[name]]
    words = [sequence, name, *values]
    if rng.random() < 0.25:
        place = rng.randrange(len(words) + 1)
        words[place : place + rng.randrange(2)] = [
            rng.choice(["", "*", "x", "%n", 65536, 99999, "9" * 30, "+1", "arm"])
        ]
    line = bytearray(frame(*words))
    if rng.random() < 0.25:
        place = rng.randrange(len(line))
        line[place : place + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
    return bytes(line) + b"\n"


@pytest.mark.parametrize("seed", range(3))
def test_under_fuzzing_the_sketch_and_its_stand_in_answer_and_move_alike(simavr, seed):
    rng, real, stand_in, results = random.Random(seed), Bench(simavr), Bench(StandIn()), set()
    for sequence in range(300):
        line = fuzzed_line(rng, sequence - rng.randrange(2))
        sensor, button = real.sensor != (rng.random() < 0.15), rng.random() < 0.03
        replies = []
        for bench in (real, stand_in):
            bench.button = button
            bench.sense(sensor)
            replies.append(bench.wait(15, line))
        assert replies[0] == replies[1], line
        assert (real.pins.lights, real.pins.feed, real.pins.sort) == (
            stand_in.pins.lights,
            stand_in.pins.feed,
            stand_in.pins.sort,
        )
        results.add(tuple(replies[0].split()[1:2]))
    assert results == {(), (b"ok",), (b"bad",), (b"refused",)}
