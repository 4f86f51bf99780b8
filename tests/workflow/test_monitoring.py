import numpy as np
import pytest

from labeltool.errors import LabeltoolError, NotAllowedError
from labeltool.line_records import Alarm, Bin, Part
from labeltool.records import Actor, Answer, Role, Verdict, now
from labeltool.store import arrivals, labels, photos
from labeltool.store.arrivals import Filing
from labeltool.store.parts import SortedPart
from labeltool.vision.decode import encode_png
from labeltool.vision.dimensions import Gauged, Span
from labeltool.workflow.create import create_workspace
from labeltool.workflow.sorting import gauging, monitoring

DRIFT = Alarm(uid="a", at=now(), kind="drift", message="It has grown.")


@pytest.fixture
def screws(tmp_path):
    workspace = create_workspace(tmp_path / "screws", "screw")
    gauging.save_tolerances(workspace, "M6", {}, 5)
    return workspace


def part(number, mm, **rest):
    gauged = Gauged(mm={"diameter": Span(value=mm, uncertainty=0.005)})
    return Part(**{"uid": str(number), "number": number, "at": now(), "gauged": gauged, **rest})


def run(first, count, wear=0.0):
    return [part(first + step, 5.884 + wear * step + 0.005 * (-1) ** step) for step in range(count)]


def test_a_stray_lowers_cpk_but_moves_neither_the_limits_nor_the_trend(screws):
    parts = run(1, 100, wear=0.0002)
    [plain], [strayed] = (monitoring.processes(screws, one) for one in (parts, [*parts, part(101, 6.5)]))
    assert plain.trend.parts_left == pytest.approx((5.974 - 3 * 0.01 / 1.128 - 5.884) / 0.0002 - 99, abs=5)
    assert (strayed.trend, strayed.baseline) == (plain.trend, plain.baseline)
    assert strayed.cpk < 2 < plain.cpk
    assert monitoring.processes(screws, [*parts, part(101, 5.0, judged=Bin.DEFECT)])[0].cpk == plain.cpk


def test_the_figures_start_again_once_the_line_goes_on_after_a_drift_alarm(screws):
    worn = [*run(1, 100, wear=0.0004), part(101, 5.925, alarm=DRIFT)]
    assert monitoring.processes(screws, worn)[0].trend
    [fresh] = monitoring.processes(screws, worn + run(102, 30))
    assert (fresh.run_from, fresh.trend, len(fresh.values)) == (102, None, 131)
    assert fresh.baseline.mean == pytest.approx(5.884)


def test_parts_from_before_the_tolerances_changed_are_charted_but_not_counted(screws):
    old = [part(number, 7.9, at="2020-01-01T00:00:00+00:00") for number in range(1, 40)]
    [process] = monitoring.processes(screws, old + run(40, 30))
    assert (process.run_from, len(process.values)) == (40, 69) and process.cpk > 3


@pytest.mark.parametrize("split", ["train", "test"])
def test_only_an_unlabelled_test_specimen_is_blind(screws, split):
    original = photos.keep_original(screws, encode_png(np.zeros((40, 40, 3), np.uint8)))
    photo, _ = arrivals.add_photo(screws, original, Filing("one.png", split=split))
    one = SortedPart(part(1, 5.9), (photo,), None)
    assert monitoring.is_blind(screws, one) == (split == "test")
    labels.add(screws, Answer(photo_id=photo.id, person="A", source="label", verdict=Verdict.NORMAL))
    assert not monitoring.is_blind(screws, one)


def test_tolerances_that_are_half_given_or_not_allowed_change_nothing(screws):
    before = screws.profile
    for limits in ((20, None), (None, 20), (21, 20), (20, 210)):
        with pytest.raises(LabeltoolError, match="length"):
            gauging.save_tolerances(screws, "M6", {"length": limits}, 5)
    with pytest.raises(NotAllowedError):
        gauging.save_tolerances(screws.acting_as(Actor("A", Role.TECHNICIAN)), "M8", {}, 5)
    assert screws.profile == before
