import pytest

from labeltool.records import Reading, Verdict
from labeltool.stats.agreement import Agreement, Share


@pytest.mark.parametrize(
    ("count", "total", "interval"),
    [(81, 263, (0.2553, 0.3662)), (15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_wilson_intervals_match_newcombes_examples(count, total, interval):
    assert Share(count, total).interval == pytest.approx(interval, abs=1e-4)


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
