import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, roc_curve

from labeltool.records import Reading, Verdict
from labeltool.stats.agreement import Agreement, Roc, Share


@pytest.mark.parametrize(
    ("count", "total", "interval"),
    [(81, 263, (0.2553, 0.3662)), (15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_wilson_intervals_match_newcombes_examples(count, total, interval):
    assert Share(count, total).interval == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_intervals_and_curves_are_those_of_scipy_and_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    abnormal = [True, False, *(rng.random(seed * 3) < 0.3)]
    scores = rng.random(len(abnormal)).round(1)
    for count in (0, sum(abnormal), len(abnormal)):
        expected = binomtest(count, len(abnormal)).proportion_ci(method="wilson")
        assert Share(count, len(abnormal)).interval == pytest.approx(tuple(expected))
    roc, (alarms, catches, _) = Roc.of(abnormal, scores), roc_curve(abnormal, scores, drop_intermediate=False)
    np.testing.assert_allclose([roc.false_alarm_rates, roc.catch_rates], [alarms, catches])
    assert roc.area == pytest.approx(roc_auc_score(abnormal, scores))


def test_unsure_is_neither_right_nor_a_miss():
    said = [("normal", 0.1), ("abnormal", 0.8), ("normal", 0.2), ("unsure", 0.5), ("abnormal", 0.9)]
    labels = [Verdict.NORMAL] * 2 + [Verdict.ABNORMAL] * 3
    result = Agreement.of(labels, [Reading(version="v1", verdict=verdict, score=score) for verdict, score in said])
    assert (result.missed, result.false_alarms) == (Share(1, 3), Share(1, 2))
    assert (result.unsure, result.right) == (Share(1, 5), Share(2, 5))
    assert result.roc.area == pytest.approx(4 / 6)


def test_with_no_photos_nothing_is_claimed():
    result = Agreement.of([], [])
    assert result.roc is None
    assert result.missed.interval == (0, 1)
