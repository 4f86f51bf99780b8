import pytest

from labeltool.errors import LabeltoolError
from labeltool.ui.fields import TypedNumber


def size(text, saved=None):
    return TypedNumber("Size (mm)", text, saved, low=0, high=1000, decimals=3, unit="mm")


def test_a_number_may_have_a_decimal_comma_and_its_unit():
    assert {size(text).number() for text in ("3.9", "3,9", "3,900", "3.9 mm", "03.9MM")} == {3.9}
    assert size("").or_none() is None


@pytest.mark.parametrize("text", ["", "-3.8", "1,000.5", "3 9", "nan", "1e3", "3.9 cm", "1001", "0.0001", ",", "²"])
def test_anything_else_is_refused_by_the_fields_name(text):
    with pytest.raises(LabeltoolError, match=r"Size \(mm\): .* from 0 to 1000"):
        size(text).number()


def test_a_saved_value_that_is_left_alone_stays_exactly_as_it_is():
    assert size("0.3333333333", saved=1 / 3).number() == 1 / 3
