import pytest
from streamlit.testing.v1 import AppTest

from labeltool.errors import LabeltoolError
from labeltool.ui.fields import TypedNumber
from tests.specimens import write_tiny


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


def test_many_folders_are_asked_about_in_two_lists_and_not_one_by_one(tmp_path):
    def script():
        import streamlit as st

        from labeltool.ui.photo_picker import pick_photos

        st.session_state.picked = pick_photos()

    for day in range(20):
        write_tiny(tmp_path / f"day {day}", ["a.png"])
    page = AppTest.from_function(script, default_timeout=90).run()
    page.radio[0].set_value("Type a folder's path").run().text_input[0].set_value(str(tmp_path)).run()
    assert [radio.label for radio in page.radio] == ["Photos", "These photos are"]
    page.multiselect[1].select("day 7").run().multiselect[0].select("day 3").run()
    said = {name: verdict for name, verdict in page.session_state.picked.meanings.items() if verdict}
    assert said == {"day 3": "normal", "day 7": "abnormal"}
