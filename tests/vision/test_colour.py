import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from labeltool.vision.colour import Shading, fit_correction
from labeltool.vision.geometry import quads_of

WHITE, BLACK = (0.9, 0.9, 0.88), (0.12, 0.12, 0.12)
PRINTED = np.random.default_rng(0).uniform(0.15, 0.85, (24, 3))
PADS = np.random.default_rng(1).uniform(0.25, 0.75, (40, 3))
casts = st.tuples(*[st.floats(0.6, 1.1)] * 3).map(np.array)


def error(patches, camera):
    """The mean error on other colours, in steps of 1/255."""
    patches = np.array(patches)
    return 255 * np.abs(fit_correction(camera(patches), patches).apply(camera(PADS)) - PADS).mean()


@given(casts, st.integers(1, len(PRINTED)))
def test_any_number_of_patches_undo_a_colour_cast(cast, count):
    assert error([WHITE, *PRINTED][:count], lambda colours: colours * cast) < 1


def test_a_black_patch_undoes_the_flare_that_a_white_one_cannot():
    def flare(colours):
        return 0.12 + 0.8 * colours

    assert error([WHITE, BLACK], flare) < 2 < 8 < error([WHITE], flare)


def test_many_patches_undo_a_tone_curve_and_added_saturation():
    def phone(colours):
        return (1.15 * colours - 0.15 * colours.mean(axis=1, keepdims=True)) ** 1.4

    assert error(PRINTED, phone) < 2 < 10 < error([WHITE], phone)


def test_a_glared_patch_is_left_out():
    seen = 0.8 * PRINTED[:12]
    seen[4] = 1
    correction = fit_correction(seen, PRINTED[:12])
    assert len(correction.anchors) == 11
    np.testing.assert_allclose(correction.apply(0.8 * PADS), PADS, atol=0.005)


def test_black_patches_give_finite_colours():
    assert np.isfinite(fit_correction(np.zeros((6, 3)), PRINTED[:6]).apply(PADS)).all()


def test_shading_follows_the_housing_and_not_the_pads():
    reference = np.full((200, 400), 200, np.uint8)
    view = (reference * np.linspace(0.8, 1.2, 400)).astype(np.uint8)
    view[80:120, 80:120] = 20
    shading = Shading(reference, quads_of([(80, 80, 40, 40), (180, 80, 40, 40), (280, 80, 40, 40)]))
    np.testing.assert_allclose(shading.measure(view), [0.9, 1, 1.1], atol=0.02)
