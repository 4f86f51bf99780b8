import numpy as np
import pytest

from labeltool.records import Attribution, Region
from labeltool.vision import overlay
from labeltool.vision.overlay import TOWARDS_ABNORMAL, TOWARDS_NORMAL, compose, is_empty, paint, project

pytestmark = pytest.mark.filterwarnings("error")

WHOLE = [Region(box=(0, 0, 30, 30), corners=((0, 0), (1, 0), (1, 1), (0, 1)))]
DARK_RED = (200, 0, 0)


def red_photo(width=300, height=100):
    return np.full((height, width, 3), DARK_RED, np.uint8)


def top_left(value, strength=1.0):
    values = np.zeros((30, 30), np.float32)
    values[:10, :10] = value
    return Attribution(values, strength, "Integrated Gradients at the pixels")


def upright(box, left, top, right, bottom):
    return Region(box=box, corners=((left, top), (right, top), (right, bottom), (left, bottom)))


def test_a_map_of_the_photos_own_size_is_unchanged():
    values = np.random.default_rng(0).normal(size=(30, 30)).astype(np.float32)
    np.testing.assert_allclose(project(values, WHOLE, (30, 30)), values, atol=1e-4)


def test_each_tile_fills_its_own_pad_and_nothing_else():
    values = np.repeat(np.array([[2, -3]] * 8, np.float32), 8, axis=1)
    regions = [upright((0, 0, 8, 8), 0.1, 0.2, 0.3, 0.6), upright((8, 0, 8, 8), 0.5, 0.2, 0.7, 0.6)]
    expected = np.zeros((50, 100), np.float32)
    expected[10:30, 10:30], expected[10:30, 50:70] = 2, -3
    np.testing.assert_allclose(project(values, regions, (100, 50)), expected, atol=1e-5)


def test_the_map_turns_with_the_cartridge():
    turned = Region(box=(0, 0, 30, 30), corners=((1, 0), (1, 1), (0, 1), (0, 0)))
    values = top_left(1).values
    np.testing.assert_allclose(project(values, [turned], (30, 30)), np.rot90(values, -1), atol=1e-4)


def test_a_slanted_pad_leaves_the_corners_of_its_bounding_box_clear():
    diamond = Region(box=(0, 0, 8, 8), corners=((0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)))
    projected = project(np.ones((8, 8), np.float32), [diamond], (100, 100))
    assert (projected[0, 0], projected[50, 50]) == pytest.approx((0, 1))
    assert projected.mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("left", "covered"), [(-0.25, 0.25), (0.75, 0.25), (-2, 0), (2, 0)])
def test_a_pad_over_the_edge_is_cut_off(left, covered):
    region = upright((0, 0, 8, 8), left, 0, left + 0.5, 1)
    assert project(np.ones((8, 8), np.float32), [region], (40, 20)).mean() == pytest.approx(covered)


def test_the_hot_colour_lies_on_the_patch_and_the_picture_stays_red():
    photo = red_photo()
    picture = compose(photo, top_left(5), WHOLE, opacity=1)
    assert picture.shape == photo.shape
    assert tuple(picture[10, 30]) == TOWARDS_ABNORMAL
    assert tuple(picture[50, 150]) == DARK_RED
    np.testing.assert_array_equal(photo, red_photo())


def test_only_negative_values_are_drawn_as_towards_normal():
    layer = paint(top_left(-2), WHOLE, (30, 30))
    assert tuple(layer[5, 5]) == (*TOWARDS_NORMAL, 255)
    assert not layer[10:, :, 3].any()


def test_alpha_follows_the_value_and_the_strength():
    attribution = top_left(8, strength=0.4)
    attribution.values[20:, 20:] = -4
    alpha = paint(attribution, WHOLE, (30, 30))[..., 3]
    assert (alpha[5, 5], alpha[25, 25], alpha[15, 15]) == (102, 51, 0)
    assert not is_empty(attribution)


def test_opacity_fades_the_layer():
    picture = compose(red_photo(), top_left(1), WHOLE, opacity=0.5)
    np.testing.assert_allclose(picture[10, 30], np.mean([DARK_RED, TOWARDS_ABNORMAL], axis=0), atol=1)


@pytest.mark.parametrize(
    ("value", "strength"), [(0, 0), (0, 1), (3, 0), (1e-12, 1), (1e-4, 1e-4), (np.nan, 1), (np.inf, 1), (1, np.nan)]
)
def test_an_empty_map_is_not_stretched_into_a_hot_spot(value, strength):
    attribution = top_left(value, strength)
    assert is_empty(attribution)
    assert not paint(attribution, WHOLE, (60, 40))[..., 3].any()
    assert np.isfinite(project(attribution.values, WHOLE, (60, 40))).all()


def test_nothing_is_painted_where_nothing_was_located():
    assert not paint(top_left(1), [], (60, 40))[..., 3].any()


@pytest.mark.parametrize(
    ("value", "keys"),
    [(0, [overlay.EMPTY_NOTE]), (1, ["towards abnormal"]), (-1, ["towards abnormal", "towards normal"])],
)
def test_the_legend_gives_the_caption_and_says_when_the_map_is_empty(value, keys, monkeypatch):
    written = []
    monkeypatch.setattr("PIL.ImageDraw.ImageDraw.text", lambda self, place, text, **style: written.append(text))
    picture = compose(red_photo(640, 480), top_left(value), WHOLE)
    assert written == ["Integrated Gradients at the pixels", *keys]
    assert tuple(picture[-1, 0]) != DARK_RED


def test_the_legend_keeps_off_the_evidence():
    bottom_left = Attribution(top_left(1).values[::-1], 1, "Grad-CAM")
    picture = compose(red_photo(640, 480), bottom_left, WHOLE, opacity=1)
    assert tuple(picture[-1, 0]) == TOWARDS_ABNORMAL
    assert tuple(picture[-1, -1]) != DARK_RED


@pytest.mark.parametrize("size", [(1, 1), (60, 40), (2000, 20)])
def test_a_small_photo_gets_no_legend(size):
    np.testing.assert_array_equal(compose(red_photo(*size), top_left(0), WHOLE), red_photo(*size))
