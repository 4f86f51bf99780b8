"""The line in this process, with the stand-in board, and a camera that shows what lies at the sensor."""

import itertools
import threading
from contextlib import closing
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeltool.errors import CameraError, RigError
from labeltool.line_records import Bin, Manual, Part, Settings, Timing
from labeltool.profiles import Profile, Tolerances
from labeltool.records import Reading, Verdict
from labeltool.rig import judging, logbook
from labeltool.rig.board import Board
from labeltool.rig.camera import Shot, open_camera
from labeltool.rig.hardware import Hardware
from labeltool.rig.messages import Order
from labeltool.rig.simulator import Screw
from labeltool.rig.simulator.conveyor import CALIBRATION, TOLERANCES, Conveyor, SimulatedPort
from labeltool.rig.simulator.uno import StandIn
from labeltool.rig.station import Station
from labeltool.store import outbox
from labeltool.vision.decode import encode_jpeg
from labeltool.vision.dimensions import Fit, Gauged
from tests.rig import dyed
from tests.serving import eventually

GOOD, LARGE, SMALL, DEFECTIVE = Screw(scale=1), Screw(scale=1.05), Screw(scale=0.95), Screw("neck", scale=1.05)
TIMING = Timing(settle_ms=0, rolls=0, roll_ms=5, travel_ms=200, deadline_ms=60000)
PROFILE = Profile(kind="part", name="Screws", align=True, calibration=CALIBRATION, tolerances=TOLERANCES)


@cache
def jpeg_of(screw):
    return encode_jpeg(dyed.photograph(screw or Screw(fault="empty"), np.random.default_rng(0)))


class Camera:
    description, simulated, caution = "Camera", False, None

    def __init__(self, port, tag=b""):
        self.port, self.tag, self.seen, self.meanwhile = port, tag, [], lambda: None

    def check(self):
        pass

    def capture(self):
        self.seen.append(self.port.pins)
        shot = Shot(jpeg_of(self.port.conveyor.at_sensor) + self.tag)
        self.meanwhile()
        return shot


class Rig:
    def __init__(self, folder):
        self.folder, self.landed = folder, []
        self.port = SimulatedPort(StandIn(), Conveyor(iter(()), TIMING.travel_ms))
        self.cameras, self.board = [Camera(self.port)], Board("simulator", lambda name: self.port)
        self.restart()
        self.push()
        self.configure()

    def restart(self):
        self.station = Station(self.folder, Hardware(self.cameras, self.board))
        self.line = self.station.line

    def push(self, trial=False):
        bundle = dyed.bundle(self.folder / "pushed", "v1")
        self.station.models.install(bundle.archive(), bundle.digest, trial=trial)

    def configure(self, keep_one_in=1, timing=(), **profile):
        profile, timing = PROFILE.model_copy(update=profile), TIMING.model_copy(update=dict(timing))
        self.line.configure(Settings(profile=profile, timing=timing, keep_one_in=keep_one_in))

    def load(self, *screws):
        self.port.conveyor = Conveyor(iter(screws), TIMING.travel_ms, lambda screw, went: self.landed.append(went))

    def run_until(self, landed):
        """Or until the line stops by itself. Return where each part truly went."""
        self.line.start()
        eventually(lambda: len(self.landed) >= landed or not self.line.status().is_moving)
        self.line.stop()
        eventually(lambda: not self.line.status().is_moving)
        return self.landed

    def sort(self, *screws):
        self.load(*screws)
        return self.run_until(len(self.landed) + len(screws))

    @property
    def parts(self):
        return [parcel.part for parcel in self.station.parcels()]


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    with closing(rig.board):
        yield rig


def test_each_part_goes_to_its_own_bin_and_a_defect_comes_before_the_size(rig):
    assert rig.sort(GOOD, LARGE, SMALL, DEFECTIVE) == [part.bin for part in rig.parts] == list(Bin)[1:]
    assert [part.mm.get("diameter") for part in rig.parts[:3]] == pytest.approx([4, 4.2, 3.8], abs=0.04)
    assert "over the limit" in rig.parts[1].why


def test_views_are_taken_lit_and_at_rest_and_only_the_first_cameras_are_measured(rig):
    rig.cameras += [Camera(rig.port, b"b"), Camera(rig.port, b"c")]
    rig.configure(timing={"rolls": 2})
    assert rig.sort(GOOD) == [Bin.GOOD]
    (part,) = rig.parts
    assert (len(part.readings), len(part.measurements)) == (5, 3)
    tags = [rig.station.outbox.view(part.uid, place).removeprefix(jpeg_of(GOOD)) for place in range(5)]
    assert tags == [b"", b"", b"", b"b", b"c"]
    assert {(pins.lights, pins.feed, pins.sort) for camera in rig.cameras for pins in camera.seen} == {(15, 0, 0)}


def test_without_a_calibration_it_sorts_on_defects_only_and_says_so(rig):
    rig.configure(calibration=None)
    assert rig.sort(LARGE, DEFECTIVE) == [Bin.GOOD, Bin.DEFECT]
    assert not rig.parts[0].mm and "defects only" in rig.line.status().cautions[0]


def test_a_trial_survives_a_restart_and_sends_nothing_to_good_nor_raises_an_alarm_for_that(rig):
    rig.configure(tolerances=TOLERANCES.model_copy(update={"rejects_in_a_row": 2}))
    rig.push(trial=True)
    rig.restart()
    assert (rig.station.status().version, rig.station.status().trial) == ("v1", True)
    assert rig.sort(GOOD, GOOD, DEFECTIVE) == [Bin.REVIEW, Bin.REVIEW, Bin.DEFECT]
    rig.push()
    assert rig.sort(GOOD)[-1] == Bin.GOOD


@given(
    verdicts=st.lists(st.sampled_from([Verdict.NORMAL, Verdict.ABNORMAL, Verdict.UNSURE]), max_size=4),
    fit=st.sampled_from([None, *Fit]),
    trial=st.booleans(),
)
def test_a_part_is_good_exactly_when_nothing_is_in_doubt(verdicts, fit, trial):
    readings = [Reading(version="v1", verdict=verdict, score=0.5, note="Blurred.") for verdict in verdicts]
    part = Part(uid="a", number=1, at="", readings=readings, gauged=Gauged(fit=fit, why="Its size."))
    judged, why = judging.choose_bin(part, trial=trial)
    good = set(verdicts) == {Verdict.NORMAL} and fit in (None, Fit.GOOD) and not trial
    assert (judged == Bin.GOOD, why is None) == (good, good)


@pytest.mark.parametrize("trouble", [judging.LATE, judging.FAILED])
def test_a_late_or_failed_verdict_rides_to_the_end_with_its_photo(rig, trouble):
    over = threading.Event()
    rig.configure(timing={"deadline_ms": 50} if trouble == judging.LATE else {})
    rig.station.models.current.classifier.read = lambda photo: over.wait() if trouble == judging.LATE else 1 / 0
    assert rig.sort(GOOD) == [Bin.REVIEW]
    over.set()
    assert [(parcel.part.why, parcel.photos) for parcel in rig.station.parcels()] == [(trouble, 1)]


def test_a_failed_camera_sends_its_part_to_the_end_and_stops_the_line(rig):
    def fail():
        raise CameraError("It is frozen.")

    rig.cameras[0].meanwhile = fail
    assert rig.sort(GOOD, GOOD) == [Bin.REVIEW]
    assert rig.line.status().why == rig.parts[0].why == "It is frozen."


def test_a_part_left_on_the_belt_by_the_stop_button_is_cleared_before_the_next_and_recorded_once(rig):
    rig.cameras[0].meanwhile = lambda: setattr(rig.port, "button", True)
    assert rig.sort(GOOD, GOOD) == [] and "stop button" in rig.line.status().why
    with pytest.raises(RigError, match="Release it"):
        rig.line.start()
    rig.cameras[0].meanwhile, rig.port.button = lambda: None, False
    rig.restart()
    assert rig.run_until(2) == [part.bin for part in rig.parts] == [Bin.REVIEW, Bin.GOOD]
    assert rig.parts[0].why.startswith(logbook.INTERRUPTED)


def test_a_second_part_close_behind_a_good_one_is_counted_and_neither_reaches_good(rig):
    rig.load(GOOD, DEFECTIVE)
    conveyor, move = rig.port.conveyor, rig.port.conveyor.move
    steps_clear = itertools.count()

    def crowd(pins, ms):
        move(pins, ms)
        if pins.open_gates and conveyor.at_sensor is None and next(steps_clear) == 3:
            conveyor.feed()

    conveyor.move = crowd
    assert rig.run_until(2) == [part.bin for part in rig.parts] == [Bin.REVIEW] * 2
    assert all(part.why.startswith(logbook.CROWDED) for part in rig.parts)


def test_an_alarm_suspends_the_line_across_a_restart_until_that_alarm_is_acknowledged(rig):
    rig.configure(tolerances=Tolerances(diameter=TOLERANCES.diameter, rejects_in_a_row=2))
    assert rig.sort(LARGE, LARGE, GOOD) == [Bin.TOO_LARGE] * 2
    rig.restart()
    status = rig.line.status()
    assert (status.state, status.alarm) == ("suspended", rig.parts[-1].alarm)
    assert f"for 2 of them: {rig.parts[-1].why}" in status.alarm.message
    for refused in (rig.line.start, lambda: rig.line.acknowledge("another")):
        with pytest.raises(RigError, match=r"[Aa]cknowledge"):
            refused()
    rig.line.acknowledge(status.alarm.uid)
    assert rig.run_until(3)[-1] == Bin.GOOD


def test_photos_of_good_parts_are_sampled_and_all_others_kept(rig):
    rig.configure(keep_one_in=2)
    rig.sort(GOOD, GOOD, SMALL, GOOD)
    assert [(parcel.photos, bool(parcel.preview)) for parcel in rig.station.parcels()] == [
        (1, 1),
        (0, 1),
        (1, 1),
        (1, 1),
    ]


def test_a_full_outbox_stops_the_line_and_drops_nothing(rig, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_BYTES", 60_000 + 2 * len(jpeg_of(GOOD)))
    assert 0 < len(rig.sort(*[GOOD] * 8)) == len(rig.parts) < 8
    assert rig.line.status().why == outbox.FULL
    with pytest.raises(RigError, match="full"):
        rig.station.capture(Order())
    for part in rig.parts:
        rig.station.outbox.remove_part(part.uid)
    rig.station.outbox.check_room()


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_full_disk_stops_the_line_in_plain_words_and_the_part_in_hand_keeps_its_record(rig):
    # It holds for the connection of the line's thread, and SQLite then refuses every write.
    add_view = rig.station.outbox.add_view
    rig.station.outbox.add_view = lambda *view: rig.station.outbox._db.run("PRAGMA query_only = ON") + add_view(*view)
    assert rig.sort(GOOD, GOOD) == [] and "disk has room" in rig.line.status().why
    del rig.station.outbox.add_view
    assert rig.run_until(2) == [part.bin for part in rig.parts] == [Bin.REVIEW, Bin.GOOD]


def test_settings_that_cannot_be_read_do_not_keep_the_rig_from_starting(rig):
    rig.station.outbox.set_note("settings", TIMING)
    rig.restart()
    assert rig.station.status().settings is None


def test_by_hand_nothing_reaches_good_and_the_belt_is_cleared_before_the_next_start(rig):
    rig.load(LARGE, GOOD)
    rig.line.set_by_hand(Manual(lights=3, gate=Bin.GOOD))
    with pytest.raises(RigError, match="good gate"):
        rig.line.set_by_hand(Manual(sort_speed=100))
    rig.line.set_by_hand(Manual(sort_speed=100, gate=Bin.DEFECT))
    board = rig.line.status().board
    assert (board.lights, board.sort_speed, board.gate) == (3, 100, Bin.DEFECT)
    rig.line.stop()
    assert rig.line.status().board.sort_speed == 0
    rig.port.conveyor.feed()
    assert rig.run_until(2) == [Bin.REVIEW, Bin.GOOD]
    rig.line.start()
    with pytest.raises(RigError, match="Stop it first"):
        rig.line.set_by_hand(Manual(gate=Bin.GOOD))


@pytest.mark.parametrize("source", ["simulator:screw", "{}", "{}/recorded.avi"])
def test_real_parts_are_not_sorted_by_pictures_of_other_parts(rig, source):
    (rig.folder / "recorded.avi").touch()
    with closing(open_camera(source.format(rig.folder))) as camera:
        rig.board.close()
        rig.cameras, rig.board = [camera], Board("COM3", lambda name: rig.port)
        rig.restart()
        with closing(rig.board), pytest.raises(RigError, match="cannot sort real parts"):
            rig.line.start()


def test_the_line_does_not_start_without_a_camera(rig):
    rig.cameras.clear()
    with pytest.raises(CameraError, match="no camera"):
        rig.line.start()


def test_a_cartridge_station_takes_one_lit_photo_a_press_and_has_no_line(rig):
    rig.line.configure(Settings(profile=Profile(kind="cartridge", name="Cups"), timing=TIMING))
    rig.port.button, stopped = True, threading.Event()
    threading.Thread(target=rig.station.follow_trigger, args=[stopped], daemon=True).start()
    with pytest.raises(RigError, match="for parts"):
        rig.line.start()
    for presses in (1, 2):
        rig.load(GOOD)
        eventually(lambda: rig.board.status().problem is None and not rig.board.report.sensor)
        stopped.wait(1)
        rig.port.conveyor.feed()
        eventually(lambda presses=presses: rig.station.outbox.count() == presses)
    stopped.wait(0.5)
    stopped.set()
    assert [pins.lights for pins in rig.cameras[0].seen] == [15, 15]


@pytest.mark.parametrize("failure", [CameraError("It is frozen."), ZeroDivisionError()])
def test_a_press_that_takes_no_photo_is_shown_until_one_does(rig, failure):
    rig.line.configure(Settings(profile=Profile(kind="cartridge", name="Cups"), timing=TIMING))
    rig.cameras[0].meanwhile = Mock(side_effect=[failure, None])
    rig.station._triggered()
    assert "took no photo" in rig.station.status().line.cautions[0]
    rig.station._triggered()
    assert (rig.station.status().line.cautions, rig.station.outbox.count()) == ((), 1)
