"""The app's side of the line, against a real rig process whose outbox the tests fill."""

import errno
import subprocess
from contextlib import closing
from datetime import date, timedelta
from http.client import HTTPConnection
from unittest.mock import Mock
from uuid import uuid4

import httpx
import numpy as np
import pytest

from labeltool import processes
from labeltool.errors import NotAllowedError, RigError
from labeltool.line_records import Bin, Manual, Part, Timing
from labeltool.records import Actor, Reading, Role, now
from labeltool.rig.client import RigClient
from labeltool.store import parts, photos, specimens
from labeltool.store.files import write_whole
from labeltool.store.outbox import Outbox
from labeltool.vision.decode import encode_jpeg
from labeltool.workflow import doctor, local_rig
from labeltool.workflow.create import create_workspace
from labeltool.workflow.sorting import collecting, line
from tests.serving import labeltool, rows_of


@pytest.fixture(scope="module")
def screws(tmp_path_factory):
    workspace = create_workspace(tmp_path_factory.mktemp("collecting") / "screws", "screw")
    local_rig.use_hardware(workspace, ["simulator:screw:1", "simulator:screw:2"], "simulator")
    yield workspace
    local_rig.stop(workspace)


def photo():
    return encode_jpeg(np.random.default_rng().integers(0, 255, (40, 40, 3), np.uint8))


def leave_in_outbox(workspace, to, views, verdicts=()):
    readings = [Reading(version="v1", verdict=verdict, score=0.5) for verdict in verdicts]
    part = Part(uid=uuid4().hex, number=7, at=now(), judged=to, bin=to, why="It is blurred.", readings=readings)
    outbox = Outbox(workspace.rig)
    outbox.hold_part(part)
    for view, data in enumerate(views):
        outbox.add_view(part, view, data)
    outbox.release_parts()
    return part


def test_a_part_arrives_once_as_one_specimen_with_its_doubtful_view_referred(screws, monkeypatch):
    before = line.counts(screws)[Bin.REVIEW]
    part = leave_in_outbox(screws, Bin.REVIEW, [photo(), photo(), photo()], ["normal", "unsure", "normal"])
    with monkeypatch.context() as patch:  # As if the app died between storing and acknowledging.
        patch.setattr(RigClient, "acknowledge_part", lambda rig, part: None)
        collecting.collect(screws)
    collecting.collect(screws)
    assert (line.counts(screws)[Bin.REVIEW], line.status(screws).waiting) == (before + 1, 0)
    assert not any(line.counts(screws, date.today() + timedelta(days=1)).values())
    (last,) = line.last_parts(screws, 1, Bin.REVIEW)
    specimen = specimens.get(screws, last.photos[0].specimen_id)
    assert (last.part, specimen.photos, specimen.split) == (part, last.photos, "train")
    referral = screws.db.row("SELECT * FROM referrals WHERE photo_id = ?", [last.photos[1].id])
    assert referral["page"] == "review" and "blurred" in referral["why"]


def test_a_repeated_or_broken_photo_does_not_hold_up_the_parts_behind_it(screws):
    again = photo()
    left = [leave_in_outbox(screws, Bin.DEFECT, views) for views in ([again], [again, again], [b"broken"], [])]
    collecting.collect(screws)
    assert line.series(screws, 4) == left


def test_photos_of_good_parts_grow_rarer_and_never_pass_their_budget(screws, monkeypatch):
    monkeypatch.setattr(collecting, "GOOD_PHOTOS_BYTES", budget := int(4.5 * len(photo())))
    rates = []
    for _ in range(6):
        leave_in_outbox(screws, Bin.GOOD, [photo()])
        collecting.collect(screws)
        rates.append(collecting.settings_of(screws).keep_one_in)
    assert rates[:3] == [20, 20, 40] and rates[-1] >= 80
    assert [len(one.photos) for one in line.last_parts(screws, 6)] == [0, 0, 1, 1, 1, 1]
    assert parts.photo_bytes(screws, Bin.GOOD) <= budget


def test_new_settings_reach_the_rig_with_no_push_and_only_from_an_administrator(screws):
    with pytest.raises(NotAllowedError):
        line.set_timing(screws.acting_as(Actor("Technician", Role.TECHNICIAN)), Timing())
    line.set_timing(screws, Timing(rolls=5))
    collecting.collect(screws)
    assert '"rolls":5' in Outbox(screws.rig).note("settings")
    assert local_rig.status(screws).settings == collecting.settings_of(screws).digest


def test_a_rig_that_cannot_keep_new_settings_is_still_emptied(screws, monkeypatch):
    line.set_timing(screws, Timing(rolls=7))
    part = leave_in_outbox(screws, Bin.DEFECT, [])
    monkeypatch.setattr(RigClient, "configure", Mock(side_effect=RigError("Make room.")))
    with pytest.raises(RigError, match="Make room"):
        collecting.collect(screws)
    assert line.series(screws, 1) == [part]


def test_with_the_apps_disk_full_a_part_waits_in_the_outbox(screws, monkeypatch, caplog):
    part = leave_in_outbox(screws, Bin.DEFECT, [photo()])
    with monkeypatch.context() as patch:
        patch.setattr(photos, "keep_original", Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
        collecting.keep_collecting(screws, Mock(wait=Mock(side_effect=[False, False, True])))
    assert caplog.text.count("Make room on the disk") == 1 and "Traceback" not in caplog.text
    collecting.collect(screws)
    assert line.series(screws, 1) == [part]


@pytest.mark.parametrize(("request_line", "mib"), [("POST /settings", 4), ("PUT /model/0", 1024)])
def test_too_large_a_request_is_refused_before_any_of_it_is_sent(screws, request_line, mib):
    address = RigClient(screws.rig).address
    for size in ({"Content-Length": str(mib * 2**20 + 1)}, {"Transfer-Encoding": "chunked"}):
        with closing(HTTPConnection(address.url.removeprefix("http://"), timeout=60)) as connection:
            connection.request(*request_line.split(), headers={"Authorization": f"Bearer {address.token}", **size})
            reply = connection.getresponse()
            assert (reply.status, f"at most {mib} MiB" in reply.read().decode()) == (413, True)


def test_an_answer_from_another_release_is_refused_in_plain_words(screws, monkeypatch):
    monkeypatch.setattr(RigClient, "_ask", lambda *request: httpx.Response(200, json={"new": 1}))
    with pytest.raises(RigError, match="one release"):
        RigClient(screws.rig).status()


def test_the_rig_is_stopped_without_a_signal_which_on_windows_would_leave_the_belts_running(workspace, monkeypatch):
    monkeypatch.setattr(subprocess.Popen, "terminate", subprocess.Popen.kill)
    monkeypatch.setattr(local_rig, "STOP_WAIT_S", 60)
    local_rig.use_hardware(workspace, ["simulator"], "simulator")
    process = local_rig._started[workspace.folder]
    local_rig.stop(workspace)
    assert process.returncode == 0


def test_a_rig_that_dies_without_a_word_is_not_blamed_on_an_earlier_fault(workspace, monkeypatch):
    write_whole(workspace.cache / "rig.log", b"Error: An earlier fault.\n")
    monkeypatch.setattr(processes, "start", Mock())
    with pytest.raises(RigError, match="gave no reason"):
        local_rig.start(workspace)


def test_a_photo_for_setting_up_is_lit_and_not_filed(screws):
    line.set_by_hand(screws, Manual(lights=0))
    RigClient(screws.rig).frame()
    assert line.status(screws).board.lights == 0
    assert local_rig.take_photo(screws, 0) != local_rig.take_photo(screws, 1)
    status = local_rig.status(screws)
    assert (status.waiting, status.line.board.lights) == (0, 15)
    with pytest.raises(RigError, match="no camera 3"):
        local_rig.take_photo(screws, 2)


def test_doctor_names_each_fault_with_its_remedy_and_fails(workspace, tmp_path):
    workspace.set_setting(local_rig.CAMERA_SETTING, str(tmp_path / "absent.mkv"))
    workspace.set_setting(local_rig.BOARD_SETTING, str(tmp_path / "absent-port"))
    done = labeltool("-w", workspace.folder, "doctor", check=False)
    said = {row["check"]: row["message"] for row in rows_of(done.stdout) if row["state"] != "ok"}
    assert "plugged in" in said["camera"] and "plugged in" in said["board"] and "Train one" in said["model"]
    assert done.returncode == 1 and "To fix: camera, board" in done.stderr


def test_doctor_finds_a_damaged_model_and_a_full_disk(trained, monkeypatch):
    monkeypatch.setattr("labeltool.workflow.predict.on_rig", lambda workspace: "v1")
    trained.set_setting(local_rig.CAMERA_SETTING, "simulator")
    assert {check.subject: check.state for check in doctor.examine(trained)}["model"] == "ok"
    (trained.versions / "v1" / "model.onnx").write_bytes(b"x")
    monkeypatch.setattr("labeltool.rig.checkup.TOO_LOW_GB", 1e9)
    monkeypatch.setattr("labeltool.rig.checkup.LOW_GB", 1e9)
    assert [check.subject for check in doctor.examine(trained) if check.state == "fault"] == ["model", "disk"]
