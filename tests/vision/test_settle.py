import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from labeltool.vision.settle import CELLS, CENTRE, slip

HOUSING, PURPLE, CREAM = (90.0, 0.0, 0.0), (40.0, 40.0, -30.0), (88.0, 0.0, 9.0)
WHITE_AROUND = np.full((3, 3, 3), HOUSING)


def box_of(colour, housing_columns):
    box = np.full((CELLS, CELLS, 3), colour)
    box[:, :housing_columns] = HOUSING
    return box


def test_a_pad_in_its_place_is_read_at_its_centre():
    assert not slip(box_of(PURPLE, 2), WHITE_AROUND).any()


def test_a_slipped_pad_is_followed():
    assert slip(box_of(PURPLE, 8), WHITE_AROUND)[0] == 0.25


@given(st.sampled_from([PURPLE, CREAM]), st.integers(0, CELLS))
def test_the_centre_never_moves_towards_the_housing_or_out_of_the_box(colour, housing_columns):
    assert 0 <= slip(box_of(colour, housing_columns), WHITE_AROUND)[0] <= (1 - CENTRE) / 2


def test_the_centre_does_not_dodge_a_spot_of_glare():
    box = box_of(PURPLE, 0)
    box[4:8, 4:8] = (100, 0, 0)
    assert not slip(box, WHITE_AROUND).any()
