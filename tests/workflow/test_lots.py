"""Lots, their charts, and the stop that controls put on specimens."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

from labeltool.errors import LabeltoolError, NotAllowedError
from labeltool.records import Actor, Role
from labeltool.store import photos, readings, results, specimens
from labeltool.store.lots import FEW_READINGS, chart_of, untested_lots
from labeltool.workflow import local_rig, predict, set_up
from labeltool.workflow.create import create_workspace
from labeltool.workflow.lab import bench, capture, control_charts, lots, records, reports
from tests.lab import NEXT_YEAR, let_pass, read_between, shoot
from tests.specimens import say, specimen_of

YESTERDAY = date.today() - timedelta(days=1)


@pytest.fixture
def lab(tmp_path):
    workspace = create_workspace(tmp_path / "lab", "cartridge")
    lots.set_mode(workspace, "lots and controls")
    lots.open_lot(workspace, "A", NEXT_YEAR)
    return workspace


def pass_controls(workspace):
    for kind in lots.KINDS:
        shoot(workspace, f"CONTROL-{kind}", kind)


def assert_stopped(workspace, why):
    with pytest.raises(LabeltoolError, match=why):
        shoot(workspace)


def end_the_day(workspace):
    for table in ("controls", "overrides"):
        workspace.db.run(f"UPDATE {table} SET at = strftime('%Y-%m-%dT%H:%M:%f+00:00', at, '-25 hours')")


def test_specimens_stop_until_both_controls_have_passed_today(lab):
    assert_stopped(lab, "today's normal and abnormal controls")
    shoot(lab, "control-normal", "normal")
    for wrong in ("normal", "unsure", None):
        shoot(lab, "control-abnormal", wrong)
        assert_stopped(lab, "abnormal control failed")
    shoot(lab, "control-abnormal", "abnormal")
    assert results.get(lab, shoot(lab).specimen_id).lot == "A"
    end_the_day(lab)
    assert_stopped(lab, "today's normal and abnormal controls")


def test_controls_are_never_specimens(lab):
    pass_controls(lab)
    assert specimens.every(lab) == photos.every(lab) == []
    report = reports.of_day(lab, date.today())
    assert "Specimens: 0." in report
    assert report.count("✓ Passed") == 2


def test_a_late_control_fails(lab):
    read_between(lab, 60, 120)
    bench.scan(lab, "control-normal")
    let_pass(lab, 200)
    shoot(lab, "control-normal")
    assert bench.look(lab).controls == {"normal": "failed", "abnormal": "due"}


def test_an_override_needs_an_administrator_and_a_reason_and_ends_at_midnight_or_at_a_new_failure(lab):
    lot = lots.in_use(lab)
    with pytest.raises(NotAllowedError):
        lots.override_stop(lab.acting_as(Actor("Rosa", Role.REVIEWER)), lot, "urgent")
    with pytest.raises(LabeltoolError, match="Give a reason"):
        lots.override_stop(lab, lot, " ")
    lots.override_stop(lab.acting_as(Actor("Ada")), lot, "urgent")
    assert records.dossier(lab, shoot(lab).specimen_id).take.facts["Stop overridden by"] == "Ada: urgent"
    shoot(lab, "control-normal", "abnormal")
    assert_stopped(lab, "normal control failed")
    lots.override_stop(lab, lot, "still urgent")
    assert shoot(lab)
    end_the_day(lab)
    assert_stopped(lab, "today's")


def test_a_lot_can_be_used_on_its_last_day_and_not_after_and_lots_that_are_off_stop_nothing(lab):
    lots.set_mode(lab, "lots")
    lots.correct_expiry(lab, lots.in_use(lab), date.today())
    assert shoot(lab)
    lots.correct_expiry(lab, lots.in_use(lab), YESTERDAY)
    assert_stopped(lab, "expired on")
    lots.close_lot(lab, lots.in_use(lab))
    assert_stopped(lab, "No lot is open")
    lots.set_mode(lab, "off")
    assert results.get(lab, shoot(lab).specimen_id).lot is None


def test_each_of_two_lots_has_its_own_controls_and_a_cartridge_keeps_the_lot_it_was_wetted_under(lab):
    pass_controls(lab)
    second = lots.open_lot(lab, "B", NEXT_YEAR)
    read_between(lab, 60, 120)
    bench.scan(lab, "S-1")
    lots.choose(lab, second.id)
    with pytest.raises(LabeltoolError, match="Lot B is stopped"):
        bench.scan(lab, "S-2")
    let_pass(lab, 70)
    assert results.get(lab, shoot(lab, "S-1").specimen_id).lot == "A"
    with pytest.raises(LabeltoolError, match="Two lots are open"):
        lots.open_lot(lab, "C", NEXT_YEAR)


@pytest.mark.parametrize(
    ("name", "expires", "chart", "why"),
    [
        ("a", NEXT_YEAR, None, "already open"),
        (" ", NEXT_YEAR, None, "1 to 100 characters"),
        ("B", None, None, "expiry date"),
        ("B", YESTERDAY, None, "expired on"),
        ("B", NEXT_YEAR, {"pH": ("#000000",)}, "one colour for each level"),
    ],
)
def test_a_bad_new_lot_is_refused(lab, name, expires, chart, why):
    with pytest.raises(LabeltoolError, match=why):
        lots.open_lot(lab, name, expires, chart)


def test_a_lot_is_untested_until_it_has_a_few_confirmed_readings_or_a_labelled_test_specimen(lab):
    lots.set_mode(lab, "lots")
    taken = [specimen_of(lab, shoot(lab, f"S-{number}")) for number in range(12)]
    for specimen in [one for one in taken if one.split == "train"][:FEW_READINGS]:
        assert untested_lots(lab) == ["A"]
        say(lab, specimen.photos[0], "normal")
    lots.choose(lab, lots.open_lot(lab, "B", NEXT_YEAR).id)
    tested = next(one for one in (specimen_of(lab, shoot(lab, f"T-{n}")) for n in range(50)) if one.split == "test")
    assert untested_lots(lab) == ["B"]
    say(lab, tested.photos[0], "normal")
    assert untested_lots(lab) == []


def test_the_control_chart_fixes_its_limits_on_twenty_runs_and_then_shows_a_shift(lab):
    def run(position):
        shoot(lab, "control-normal", pads=[{"name": "pH", "level": "5", "position": position, "verdict": "normal"}])
        return control_charts.series(lab, lots.in_use(lab), "normal", "pH")

    assert [run(3 + 0.1 * (-1) ** number).baseline is None for number in range(20)] == [True] * 19 + [False]
    found = run(3.4)
    assert (found.baseline.mean, found.baseline.sigma) == pytest.approx((4, 0.1 * (20 / 19) ** 0.5))
    assert ["1-3s" in one.broken for one in found.runs] == [False] * 20 + [True]


def own_chart(workspace):
    return {pad.name: tuple(level.colour for level in pad.levels) for pad in workspace.profile.pads}


def test_a_lots_chart_is_not_used_with_other_levels_than_it_was_picked_for(lab):
    lots.set_mode(lab, "lots")
    lots.choose(lab, lots.open_lot(lab, "B", NEXT_YEAR, own_chart(lab)).id)
    photo, before = shoot(lab), lab.pinned()
    fewer = lab.profile.model_copy(update={"pads": lab.profile.pads[1:]})
    set_up.change_profile(lab, replace(lab.setup, profile=fewer), "no SG")
    assert (chart_of(lab, photo), list(chart_of(before, photo))) == (None, list(own_chart(before)))
    assert_stopped(lab, "picked for other levels")


def test_the_rig_and_the_app_read_a_photo_against_its_lots_own_chart_alike(trained):
    # In this lot, each level of pH has the colour that the profile gives the next.
    chart = own_chart(trained)
    chart["pH"] = (*chart["pH"][1:], "#502c8c")
    lots.set_mode(trained, "lots")
    lots.open_lot(trained, "B", NEXT_YEAR, chart)
    local_rig.use_camera(trained, "simulator:1")
    try:
        taken = capture.capture(trained)
    finally:
        local_rig.stop(trained)
    photo = readings.photo_of_capture(trained, taken.uid)
    by_rig = readings.latest_capture(trained, photo).reading
    by_app = predict.read_stored(trained, "chart", [photo])[photo.id]
    usual = predict.classifier_for(trained, "chart").read(photos.read_original(trained, photo))
    assert [pad.position for pad in by_app.pads] == pytest.approx([pad.position for pad in by_rig.pads], abs=1e-3)
    assert usual.pads[1].position - by_rig.pads[1].position == pytest.approx(1, abs=0.4)
