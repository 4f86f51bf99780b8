"""Against the worked examples of Cohen's kappa (SAS's, as statsmodels quotes it) and of percent agreement."""

import numpy as np
import pytest
from statsmodels.stats import inter_rater

from labeltool.records import Verdict
from labeltool.stats.readers import Concord, cohens_kappa

NORMAL, ABNORMAL, UNSURE = Verdict.NORMAL, Verdict.ABNORMAL, Verdict.UNSURE


def test_kappa_and_its_interval():
    found = cohens_kappa([[0, 4, 1], [0, 8, 0], [0, 1, 5]])
    assert (found.value, *found.interval) == pytest.approx((0.4842, 0.2137, 0.7547), abs=1e-4)
    assert cohens_kappa([[20, 5], [10, 15]]).value == pytest.approx(0.4)


@pytest.mark.parametrize("seed", range(10))
def test_kappa_is_that_of_statsmodels(seed):
    table = np.random.default_rng(seed).integers(0, 30, (3, 3))
    found, expected = cohens_kappa(table), inter_rater.cohens_kappa(table)
    assert (found.value, *found.interval) == pytest.approx((expected.kappa, expected.kappa_low, expected.kappa_upp))


def test_kappa_is_undefined_when_both_always_say_the_same_one_thing():
    assert Concord.of([(NORMAL, NORMAL)] * 9).kappa is None
    assert Concord.of([(NORMAL, NORMAL), (ABNORMAL, ABNORMAL)] * 3).kappa.interval == pytest.approx((1, 1))


def test_percent_agreement_counts_unsure_as_not_agreeing():
    positives = [(ABNORMAL, ABNORMAL)] * 285 + [(ABNORMAL, NORMAL)] * 10 + [(ABNORMAL, UNSURE)] * 4
    found = Concord.of(positives + [(NORMAL, NORMAL)] * 222 + [(NORMAL, ABNORMAL)] * 15)
    assert (str(found.positive), str(found.negative)) == ("285 of 299", "222 of 237")
    assert (*found.positive.interval, *found.negative.interval) == pytest.approx((0.923, 0.972, 0.898, 0.961), abs=1e-3)
