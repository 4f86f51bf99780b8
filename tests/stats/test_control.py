import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import tool_wear
from labeltool.profiles import Calibration, Limits, Tolerances
from labeltool.stats.control import Baseline, Monitor, wear_trend, westgard

M6 = Tolerances(thread="M6")


def feed(monitor, diameters, tolerances=M6, calibration=None, good=True):
    return [monitor.feed({"diameter": mm}, tolerances, calibration, good=good) for mm in diameters][-1]


def steady(count, mean=5.88, seed=0):
    return np.random.default_rng(seed).normal(mean, 0.008, count).tolist()


def test_limits_and_cpk_match_answers_worked_by_hand():
    baseline = Baseline.of([10, 12, 9, 11])
    assert (baseline.mean, baseline.sigma) == pytest.approx((10.5, 7 / 3 / 1.128))
    assert Baseline(16, 2).control_limits == (10, 22)
    assert Baseline(16, 2).cpk(Limits(low=8, high=20)) == pytest.approx(2 / 3)
    assert Baseline.of([5, 5, 5]).cpk(Limits(low=4, high=6)) is None


@pytest.mark.parametrize(
    ("values", "broken"),
    [
        ([0, 2.5], ["1-2s"]),
        ([0, -3.5], ["1-3s", "1-2s"]),
        ([2.1, 2.2], ["2-2s", "1-2s"]),
        ([-2.1, 2.2], ["1-2s"]),
        ([-1.1] * 4, ["4-1s"]),
        ([0.1] * 9, []),
        ([0.1] * 10, ["10x"]),
    ],
)
def test_westgard_rules(values, broken):
    assert westgard(values, Baseline(0, 1))[-1] == broken


@pytest.mark.parametrize("way", [1, -1])
def test_the_trend_counts_the_parts_left_before_either_limit(way):
    places = list(range(100, 300, 2))
    values = [10 + way * 0.001 * place for place in places]
    trend = wear_trend(values, Limits(low=9, high=11), places)
    assert (trend.per_part, trend.at(0)) == pytest.approx((way * 0.001, 10))
    assert trend.parts_left == int((1 - 0.298 - 3 * 0.002 / 1.128) / 0.001)


def test_there_is_no_trend_in_steady_constant_or_few_values():
    for values in (steady(300), [5.9] * 50, [5.8 + 0.01 * part for part in range(10)]):
        assert wear_trend(values, M6.diameter) is None


@pytest.mark.parametrize("life", [200, 1000])
def test_wear_raises_the_alarm_before_the_first_bad_part(life):
    rng = np.random.default_rng(0)
    assert all(tool_wear.warning(rng, cpk=2, life=life) > 0 for _ in range(8))


def test_a_steady_process_raises_at_most_one_alarm_in_a_thousand_parts():
    rng = np.random.default_rng(0)
    assert sum(tool_wear.false_alarms(rng, cpk=1.33, count=1000) for _ in range(10)) <= 10


def test_a_drift_alarm_stands_until_acknowledged_and_then_starts_a_new_baseline():
    monitor = Monitor()
    assert feed(monitor, steady(200)) is None
    alarm = feed(monitor, steady(30, 5.83))
    assert alarm.kind == "drift" and "shrunk" in alarm.message and "5.794" in alarm.message
    assert feed(monitor, steady(100)) == alarm
    monitor.acknowledge()
    assert feed(monitor, steady(200, 5.92)) is None


def test_only_an_unbroken_run_of_rejects_raises_the_alarm_and_it_keeps_the_baseline():
    monitor = Monitor()
    feed(monitor, steady(200))
    for _ in range(5):
        assert feed(monitor, [5.88]) is None
        assert feed(monitor, [8.0] * 4, good=False) is None
    assert monitor.feed({}, M6, None, good=False).kind == "rejects"
    monitor.acknowledge()
    assert monitor.feed({}, M6, None, good=False) is None
    assert feed(monitor, steady(30, 5.93)).kind == "drift"


def test_the_rejects_alarm_names_the_commonest_reason_of_this_row_whatever_its_numbers():
    monitor = Monitor()
    earlier = ["Blurred."] * 4
    for why in [*earlier, None, "Blurred.", "It is 6.21 mm.", "It is 10.3 mm.", "It is 6.25 mm.", "Blurred."]:
        alarm = monitor.feed({}, M6, None, good=not why, why=why)
    assert "for 3 of them: It is 6.25 mm. Check" in alarm.message


def test_strays_of_another_size_move_no_average_even_where_they_are_in_tolerance():
    monitor = Monitor()
    for mm in [{"diameter": 5.88, "pitch": 1.0}] * 200 + [{"diameter": 6.2, "pitch": 1.019}] * 4:
        assert monitor.feed(mm, M6, None, good=M6.admit(mm)) is None


def test_a_shift_that_uses_little_of_the_tolerance_stops_nothing():
    assert feed(Monitor(), [5.88] * 100 + [5.89] * 100) is None


def test_a_new_calibration_is_not_a_drift():
    monitor = Monitor()
    feed(monitor, steady(200))
    assert feed(monitor, steady(100, 5.93), calibration=Calibration(mm_per_px=0.01, size=(9, 9))) is None


@given(st.lists(st.floats(5.7, 6.0), min_size=1, max_size=60))
def test_a_monitor_stored_after_every_part_says_the_same(diameters):
    kept, stored = Monitor(), Monitor()
    for mm in steady(20) + diameters:
        assert feed(kept, [mm]) == feed(stored, [mm])
        stored = Monitor.model_validate_json(stored.model_dump_json())
    assert stored == kept
