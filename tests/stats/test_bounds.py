import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from labeltool.stats.bounds import MOST_CASES, cases_to_show, upper_bound


def test_22_with_none_missed_show_ten_percent_and_each_miss_costs_more():
    assert [cases_to_show(0.1, errors) for errors in range(3)] == [22, 38, 52]
    assert [cases_to_show(rate) for rate in (0.05, 0.01, 0)] == [45, 230, MOST_CASES]
    assert upper_bound(0, 22) <= 0.1 < upper_bound(0, 21)


@given(st.integers(0, 60), st.integers(1, 1000))
def test_the_bound_is_clopper_and_pearsons(errors, right):
    assert upper_bound(errors, errors + right) == pytest.approx(beta.ppf(0.9, errors + 1, right) + 5e-5, abs=6e-5)


def test_nothing_is_shown_without_one_right_answer():
    assert upper_bound(0, 0) == upper_bound(5, 5) == 1
