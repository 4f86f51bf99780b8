"""No photo is filed under another specimen, and none is lost to a retake."""

import random

import pytest

from labeltool.errors import LabeltoolError, NotAllowedError
from labeltool.records import Actor, Role
from labeltool.store import audit, photos, readings, results, specimens, tickets
from labeltool.store.workspace import Workspace
from labeltool.workflow.create import create_workspace
from labeltool.workflow.lab import bench, records
from tests.lab import arrive, let_pass, order, read_between, shoot
from tests.specimens import say, specimen_of


def ticket_of(workspace, photo):
    return tickets.ticket_of(readings.latest_capture(workspace, photo))


def test_an_id_names_one_capture_and_the_next_has_none(workspace):
    named = shoot(workspace.acting_as(Actor("Anna")), " S-1\x1d ")
    assert specimen_of(workspace, named).name == "S-1"
    assert specimen_of(workspace, shoot(workspace)).name is None
    row = workspace.db.row("SELECT operator, profile, lot_id, timing FROM captures")
    assert row == {"operator": "Anna", "profile": 1, "lot_id": None, "timing": None}


@pytest.mark.parametrize("bad", ["", " \t", "x" * 101, "control-normal"])
def test_a_refused_scan_leaves_no_earlier_id_in_the_slot(workspace, bad):
    bench.scan(workspace, "S-1")
    with pytest.raises(LabeltoolError):
        bench.scan(workspace, bad)
    assert bench.look(workspace).slot is None


def test_a_tab_cannot_capture_an_id_that_another_scan_has_replaced_or_used(workspace):
    bench.scan(workspace, "S-1")
    first = bench.look(workspace).slot.uid
    bench.scan(workspace, "S-2")
    second = bench.look(workspace).slot.uid
    for stale in (first, None):
        with pytest.raises(LabeltoolError, match="has changed"):
            bench.take_ticket(workspace, stale)
    assert bench.take_ticket(workspace, second).name == "S-2"
    with pytest.raises(LabeltoolError, match="has changed"):
        bench.take_ticket(workspace, second)


@pytest.mark.parametrize(("waited", "timing"), [(30, "early"), (61, "on time"), (241, "late")])
def test_a_timer_survives_a_restart_and_marks_the_photo(workspace, waited, timing):
    read_between(workspace, 60, 240)
    bench.scan(workspace, "S-1")
    with pytest.raises(LabeltoolError, match="Scan this cartridge's ID first"):
        order(workspace)
    let_pass(workspace, waited)
    reopened = Workspace(workspace.folder)
    (timer,) = bench.look(reopened).timers
    assert timer.closes_in_s - timer.opens_in_s == pytest.approx(180)
    photo = shoot(reopened, "s-1")
    result = results.get(workspace, photo.specimen_id)
    assert (result.title, result.timing, bench.look(workspace).timers) == ("S-1", timing, ())
    assert workspace.db.column("SELECT photo_id FROM referrals") == [photo.id] * (timing != "on time")


def test_photos_collected_late_twice_and_out_of_order_each_go_to_the_id_that_was_in_the_slot(workspace):
    rng, names = random.Random(5), [f"S-{number}" for number in range(12)]
    read_between(workspace, 60, 240)
    for name in names:
        bench.scan(workspace, name)
    let_pass(workspace, 100)
    outbox = {}
    for name in rng.sample(names, len(names)):
        bench.scan(workspace, rng.choice([other for other in names if other not in outbox]))
        bench.scan(workspace, name)
        outbox[name] = order(workspace)
    for name in rng.sample(names * 2, 2 * len(names)):
        assert specimen_of(workspace, arrive(workspace, outbox[name], names.index(name))).name == name
    assert (len(photos.every(workspace)), bench.look(workspace).timers) == (12, ())


def test_a_repeated_id_is_captured_only_as_a_retake_which_keeps_the_earlier_photos(workspace):
    takes = [shoot(workspace, "S-1")]
    say(workspace, takes[0], "unreadable")
    for _ in range(2):
        bench.scan(workspace, "s-1")
        slot = bench.look(workspace).slot
        assert "Repeated ID: S-1" in slot.warning
        with pytest.raises(LabeltoolError, match="already has a photo"):
            order(workspace)
        bench.again(workspace, slot.repeats, "retake")
        takes.append(shoot(workspace))
    first, second, newest = (specimen_of(workspace, photo) for photo in takes)
    assert (newest.name, newest.label, first.label.verdict) == ("S-1", None, "unreadable")
    assert len({(one.family, one.split) for one in (first, second, newest)}) == 1
    assert [row.id for row in records.search(workspace, results.Search()).rows] == [newest.id]
    assert [take.specimen.id for take in records.dossier(workspace, first.id).superseded] == [second.id, first.id]


def test_a_retake_keeps_the_wetting_time_unless_a_new_cartridge_is_wetted(workspace):
    read_between(workspace, 60, 240)
    bench.scan(workspace, "S-1")
    let_pass(workspace, 300)
    first = shoot(workspace, "S-1")
    bench.again(workspace, first.specimen_id, "retake")
    second = shoot(workspace)
    assert ticket_of(workspace, second).wetted_at == ticket_of(workspace, first).wetted_at
    assert ticket_of(workspace, second).timing == "late"
    bench.again(workspace, second.specimen_id, "rewet")
    let_pass(workspace, 70)
    third = shoot(workspace, "S-1")
    assert ticket_of(workspace, third).timing == "on time"
    assert len(results.superseded(workspace, third.specimen_id)) == 2


def test_a_technician_cannot_set_aside_someone_elses_result_by_a_retake(workspace):
    ben = workspace.acting_as(Actor("Ben", Role.TECHNICIAN))
    theirs, spoiled, own = (shoot(workspace, name) for name in "abc")
    say(workspace, theirs, "abnormal", person="Anna")
    say(workspace, spoiled, "unreadable", person="Anna")
    say(workspace, own, "abnormal", person="Ben")
    with pytest.raises(NotAllowedError, match="Anna has given this result"):
        bench.again(ben, theirs.specimen_id, "retake")
    for photo in (spoiled, own):
        bench.again(ben, photo.specimen_id, "retake")
        shoot(ben)
    retakes = audit.find(workspace, audit.Search(person="Ben", action="retook a specimen"), count=9)
    assert [one.detail for one in retakes] == ["c, which was labelled abnormal", "b, which was labelled unreadable"]


def test_a_frozen_cameras_picture_is_not_filed_under_a_second_id(workspace):
    bench.scan(workspace, "S-1")
    first = arrive(workspace, order(workspace), seed=1)
    bench.scan(workspace, "S-2")
    assert arrive(workspace, order(workspace), seed=1) is None
    bench.again(workspace, first.specimen_id, "retake")
    assert arrive(workspace, order(workspace), seed=1) is None
    assert [one.name for one in specimens.every(workspace)] == ["S-1"]
    assert len(audit.find(workspace, audit.Search(action="could not file a photo"), count=9)) == 2


def test_a_parts_worst_view_is_its_result(tmp_path):
    workspace = create_workspace(tmp_path, "surface")
    first = shoot(workspace, "P-2", "abnormal")
    bench.again(workspace, first.specimen_id, "view")
    assert shoot(workspace).specimen_id == first.specimen_id
    assert specimen_of(workspace, first).split == "train"
    assert records.verdict_words(workspace, results.get(workspace, first.specimen_id).verdict) == "▲ Abnormal"
