import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from labeltool.stats.calibration import NARROWEST_BAND, fit_slope, unsure_band


def draw(rng, count, spread=3):
    logits = rng.normal(0, spread, count)
    return logits, rng.random(count) < expit(logits)


@pytest.mark.parametrize("overconfidence", [0.5, 1, 4])
def test_the_slope_undoes_overconfidence(overconfidence):
    logits, abnormal = draw(np.random.default_rng(0), 4000)
    assert fit_slope(overconfidence * logits, abnormal) == pytest.approx(1 / overconfidence, rel=0.1)


def test_with_no_labels_nothing_is_changed():
    none = np.zeros(0), np.zeros(0, bool)
    assert (fit_slope(*none), unsure_band(*none, 0.05)) == (1, NARROWEST_BAND)


@given(st.integers(0, 10_000), st.floats(0.01, 0.1), st.floats(0.5, 4))
def test_the_band_holds_the_miss_rate_on_new_photos(seed, miss_rate, spread):
    rng = np.random.default_rng(seed)
    low, _ = unsure_band(*draw(rng, 2000, spread), miss_rate)
    logits, abnormal = draw(rng, 20_000, spread)
    assert (expit(logits[abnormal]) < low).mean() < miss_rate + 0.015


def test_one_wrong_label_among_few_does_not_make_everything_unsure():
    logits = np.r_[np.full(12, -6.0), np.full(10, 6.0)]
    assert unsure_band(logits, np.arange(22) >= 11, 0.05) == NARROWEST_BAND


def test_the_spare_share_of_normals_shrinks_as_abnormals_are_labelled_and_spares_the_plainly_normal():
    def unsure_normals(normal, abnormals):
        logits = np.r_[normal, np.full(abnormals, 9.0)]
        low, _ = unsure_band(logits, np.arange(len(logits)) >= len(normal), 0.05, spare=0.3)
        return (expit(normal) >= low).mean()

    near = np.linspace(-5, -3, 100)
    assert [unsure_normals(near, count) for count in (20, 40, 120)] == [0.3, 0.3, 0.1]
    assert unsure_normals(near - 3, 20) == 0


def test_labels_that_are_all_normal_leave_most_normals_under_the_band():
    logits = np.linspace(-6, -2, 20)
    assert (expit(logits) < unsure_band(logits, np.zeros(20, bool), 0.05)[0]).mean() > 0.8
