import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import dimensions
from benchmarks.rendered_screws import MM_PER_PX, Part, photograph
from labeltool.errors import LabeltoolError
from labeltool.profiles import Calibration, Limits, Tolerances
from labeltool.rig.simulator.screw import Screw, photograph_screw
from labeltool.vision.calibration import Known, calibrate
from labeltool.vision.decode import decode
from labeltool.vision.dimensions import Fit, Measurement, Span, draw_edges, gauge
from labeltool.vision.measure import measure

M6 = Part(5.9, 22, 1.0)
HUNDREDTHS = Calibration(mm_per_px=0.01, size=(800, 600))
TOLERANCES = Tolerances(thread="M6")


@pytest.fixture(scope="module")
def photo():
    return decode(photograph(M6, np.random.default_rng(0), backlit=True, blur_px=1.2))


def view(diameter, pitch=100.0, size=(800, 600), length=2000.0):
    sizes = {"diameter": (diameter, 0.5), "pitch": (pitch, 0.1), "length": (length, 1)}
    return Measurement(size=size, px={name: Span(value=px, uncertainty=doubt) for name, (px, doubt) in sizes.items()})


@pytest.mark.parametrize(("station", "count"), list(zip(dimensions.STATIONS.values(), (6, 3, 2), strict=True)))
def test_rendered_screws_measure_within_six_micrometres(station, count):
    for screw, gauged, _ in dimensions.trials(station, count, seed=0):
        assert dimensions.error(screw, gauged, "diameter") <= dimensions.TARGET_MM
        assert dimensions.error(screw, gauged, "pitch") <= 0.001
        assert dimensions.error(screw, gauged, "length") <= 0.05


def test_real_screws_measure_alike(real_photos):
    sizes = dimensions.real_sizes(real_photos, 40)
    assert (sizes.std(axis=0) / sizes.mean(axis=0) < (0.02, 0.01, 0.01)).all()


def test_the_simulators_screws_are_measured():
    found = [measure(photograph_screw(Screw(), np.random.default_rng(seed))[0]) for seed in range(8)]
    assert [one.problem for one in found] == [None] * 8
    assert np.ptp([one.px["diameter"].value / one.px["pitch"].value for one in found]) < 0.05


def test_a_light_screw_on_a_dark_belt_measures_the_same(photo):
    negative = np.rint(255 * (1 - (np.arange(256) / 255) ** 2.2) ** (1 / 2.2)).astype(np.uint8)[photo]
    assert measure(negative).px["diameter"].value == pytest.approx(M6.diameter / MM_PER_PX, abs=0.4)


def test_a_region_leaves_out_a_second_part_and_its_edges_lie_on_the_whole_photo(photo):
    two = np.hstack([photo, photo])
    assert "more than one part" in measure(two).problem
    alone, right = measure(photo), measure(two, (0.5, 0, 1, 1))
    assert right.px == alone.px
    np.testing.assert_allclose(
        np.multiply(right.edges["diameter"], (2, 1)) - (1, 0), alone.edges["diameter"], atol=1e-4
    )


def test_the_drawn_edges_touch_the_screw(photo):
    found, dark = measure(photo), photo[..., 0] < 110
    away = cv2.distanceTransform((~dark).astype(np.uint8), cv2.DIST_L2, 5)
    for start, end in np.multiply([*found.edges["diameter"], *found.edges["length"]], found.size):
        x, y = np.linspace(start, end, 500).astype(int).T
        assert away[y, x].min() < 3 and dark[y, x].mean() < 0.3
    drawn = draw_edges(photo, found, 648)
    assert drawn.shape == (486, 648, 3) and np.ptp(drawn, axis=2).max() > 150 and not np.ptp(photo, axis=2).any()


def test_a_photo_that_cannot_be_measured_says_why(photo):
    pin = decode(photograph(Part(6, 22), np.random.default_rng(0), backlit=True, blur_px=1))
    reasons = {
        "No part": measure(np.random.default_rng(0).normal(200, 4, (600, 800, 3)).astype(np.uint8)),
        "off the edge": measure(photo[:, :1296]),
        "blurred": measure(cv2.GaussianBlur(photo, (0, 0), 8)),
        "No thread": measure(pin),
        "not a plain pin": measure(photo, pin=True),
    }
    for words, found in reasons.items():
        assert words in str(found.problem) and not found.px


@given(st.integers(1, 90), st.integers(1, 90), st.integers(0, 2**32), st.booleans())
def test_any_blotches_give_a_reason_or_finite_sizes(height, width, seed, pin):
    rng = np.random.default_rng(seed)
    blots = np.pad(rng.choice(np.uint8([30, 220]), rng.integers(1, 12, 2)), 1, constant_values=220)
    grey = cv2.resize(blots, (width * 3, height * 3), interpolation=cv2.INTER_NEAREST)
    found = measure(np.dstack([grey] * 3), pin=pin)
    assert found.problem or all(span.value > 0 and np.isfinite(span.uncertainty) for span in found.px.values())


@pytest.mark.parametrize(
    ("views", "fit"),
    [
        ([view(588)], Fit.GOOD),
        ([view(600)], Fit.TOO_LARGE),
        ([view(575)], Fit.TOO_SMALL),
        ([view(597.2)], Fit.UNSURE),
        ([view(597.6)], Fit.UNSURE),
        ([view(579.6)], Fit.UNSURE),
        ([view(597.2, pitch=75)], Fit.TOO_SMALL),
        ([view(600, pitch=75)], Fit.TOO_LARGE),
        ([view(588), view(588), view(599)], Fit.UNSURE),
        ([view(588), Measurement(size=(800, 600), problem="No part.")], Fit.UNSURE),
        ([], Fit.UNSURE),
    ],
)
def test_the_fit_against_class_6g(views, fit):
    gauged = gauge(views, HUNDREDTHS, TOLERANCES)
    assert gauged.fit == fit and bool(gauged.why) == (fit != Fit.GOOD)


@given(st.lists(st.floats(570, 605), min_size=1, max_size=4))
def test_a_good_part_is_inside_the_limits_in_every_view(diameters):
    if gauge([view(px) for px in diameters], HUNDREDTHS, TOLERANCES).fit == Fit.GOOD:
        assert min(diameters) > 579.4 and max(diameters) < 597.4


def test_there_are_no_millimetres_without_a_calibration_that_fits():
    none, other = gauge([view(588)], None, TOLERANCES), gauge([view(588, size=(640, 480))], HUNDREDTHS, TOLERANCES)
    assert (none.mm, none.fit, none.px["diameter"].value) == ({}, None, 588) and "no calibration" in none.why
    assert (other.mm, other.fit) == ({}, Fit.UNSURE) and "800 x 600" in other.why


def test_a_dimension_with_no_limits_sorts_nothing():
    assert gauge([view(700)], HUNDREDTHS, Tolerances()).fit is None
    assert gauge([view(700)], HUNDREDTHS, Tolerances(length=Limits(low=19, high=21))).fit == Fit.GOOD


def test_one_reference_gives_the_scale_and_two_sizes_the_offset_too():
    one = calibrate([Known(view(600), "diameter", 6)])
    assert (one.mm_per_px, one.edge_px, one.uncertainty) == pytest.approx((0.01, 0, 0.5 / 600))
    two = calibrate([Known(view(302), "diameter", 3), Known(view(1002), "diameter", 10), Known(view(9), "pitch", 1)])
    mm = gauge([view(590)], two, TOLERANCES).mm
    assert (two.edge_px, mm["diameter"].value, mm["pitch"].value) == pytest.approx((2, 5.88, 1))


@pytest.mark.parametrize(
    ("second", "mm", "words"),
    [
        (view(600), 6.1, "do not agree"),
        (view(300), 4, "do not agree"),
        (view(600, size=(640, 480)), 6, "one size"),
        (view(600), float("nan"), "true diameter"),
        (Measurement(size=(800, 600), problem="No part."), 6, "No part"),
    ],
)
def test_a_bad_reference_is_refused(second, mm, words):
    with pytest.raises(LabeltoolError, match=words):
        calibrate([Known(view(600), "diameter", 6), Known(second, "diameter", mm)])
