from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2lab

from labeltool.learning.colours import to_lab
from labeltool.learning.networks import score
from labeltool.learning.propagation import folds_of
from labeltool.records import Example
from tests.learning.drawings import NORMAL, RAINBOW, accuracy, chart, fitted, pad, read, shifted_lot, tiles, unfitted

rgbs = st.tuples(*[st.integers(0, 255)] * 3)


def plain(examples):
    return [replace(example, levels={}) for example in examples]


@given(rgbs)
def test_lab_agrees_with_scikit_image(rgb):
    colour = np.array(rgb) / 255
    np.testing.assert_allclose(to_lab(torch.tensor(colour)), rgb2lab(colour), atol=0.02)


@given(st.text("nA", min_size=2, max_size=5).filter(lambda states: "n" in states))
def test_the_chart_alone_reads_its_own_swatches_wherever_the_normal_ones_lie(states):
    profile = chart(pad("tested", RAINBOW, states), pad("other", RAINBOW, "AnnnA"))
    network = unfitted(profile)
    for level, state in enumerate(states):
        reading = read(network, tiles((level, 2), profile))
        assert reading["position"] == pytest.approx([level, 2], abs=0.06)
        assert reading["score"] > 0.95 if state == "A" else reading["score"] < 0.05
        assert reading["strangeness"].max() < 0.01


@pytest.mark.parametrize("position", [0.5, 3.5])
def test_a_colour_on_a_boundary_is_unsure(position):
    assert 0.3 < read(unfitted(), tiles((position, 0, 2)))["score"] < 0.7


def test_swatches_that_look_alike_give_no_confident_verdict():
    profile = chart(pad("faint", ["#c8c8c8", "#c8c8c8"], "nA"))
    assert 0.3 < read(unfitted(profile), tiles([0], profile))["score"] < 0.7


def test_a_row_that_ends_as_it_began_does_not_read_as_its_normal_middle():
    profile = chart(pad("loop", [*RAINBOW[:4], RAINBOW[0]], "AnnnA"))
    assert read(unfitted(profile), tiles([0], profile))["score"] > 0.3


@given(st.integers(0, 22), st.integers(0, 22), rgbs)
def test_a_speck_on_a_tenth_of_a_pad_barely_moves_it(y, x, rgb):
    picture = tiles((1, 0, 2))
    picture[y : y + 10, x : x + 10] = rgb
    assert read(unfitted(), picture)["position"][0] == pytest.approx(1, abs=0.05)


def test_a_colour_off_the_chart_is_strange_until_a_label_vouches_for_it():
    purple = tiles(NORMAL)
    purple[:, 32:64] = (200, 40, 220)
    assert list(read(unfitted(), purple)["strangeness"] > 1) == [False, True, False]
    assert read(fitted([Example(purple, False, 0)]), purple)["strangeness"].max() < 1


def test_an_abnormal_verdict_that_another_pad_explains_vouches_for_nothing():
    yellow = tiles((0, 0, 2))
    yellow[:, 32:64] = (255, 220, 120)
    assert read(fitted([Example(yellow, True, 0)]), yellow)["strangeness"][1] > 1


def test_plain_verdicts_teach_a_lot_that_differs_from_its_chart():
    test = shifted_lot(200, seed=1)
    assert accuracy(unfitted(), test) < 0.7
    assert accuracy(fitted(plain(shifted_lot(80, seed=0))), test) > 0.97


def test_levels_teach_positions_inside_the_normal_range_too(pad_reader):
    test = shifted_lot(100, seed=1)
    positions = score(pad_reader, np.stack([example.pixels for example in test]))["position"]
    levels = [[int(level) for level in example.levels.values()] for example in test]
    assert (positions.round().clip(0, [4, 1, 2]) == levels).mean() > 0.98


def test_held_out_logits_match_training_again_without_each_fold_when_only_some_photos_have_levels():
    lot = shifted_lot(60, seed=3)
    lot = lot[:40] + plain(lot[40:])
    held_out, folds = fitted(lot).held_out, folds_of(torch.arange(60)).numpy()
    for fold in range(3):
        again = fitted([one for one in lot if folds[one.family] != fold])
        logits = score(again, np.stack([one.pixels for one in lot])[folds == fold])["logit"]
        np.testing.assert_allclose(held_out[folds == fold], logits, atol=0.5, rtol=0.2)


def test_one_label_in_ten_wrong_does_little_harm():
    spoiled = [replace(e, abnormal=e.abnormal != (e.family % 10 == 0)) for e in plain(shifted_lot(120, seed=0))]
    assert accuracy(fitted(spoiled), shifted_lot(200, seed=1)) > 0.95


def test_one_wrong_level_does_not_overrule_many_plain_verdicts():
    verdicts = [Example(tiles((2, i % 2, 2)), bool(i % 2), i) for i in range(40)]
    network = fitted([*verdicts, Example(tiles(NORMAL), True, 40, {"high": "1"})])
    assert accuracy(network, verdicts) == 1


def test_the_verdict_rules_the_boundary_where_the_nearest_level_contradicts_it():
    levels = {"both": "1", "high": "0", "low": "2"}
    positions = np.linspace(0.55, 1.4, 30)
    network = fitted([Example(tiles((at, 0, 2)), bool(at < 0.85), i, levels) for i, at in enumerate(positions)])
    assert read(network, tiles((0.62, 0, 2)))["score"] > 0.7
    assert read(network, tiles((1.1, 0, 2)))["score"] < 0.3


def test_a_level_says_which_of_two_borderline_pads_is_to_blame():
    picture = tiles((3.4, 0.4, 2))
    network = fitted([Example(picture, True, i, {"high": "1"}) for i in range(4)])
    assert list(read(network, picture)["pad_logit"] > 0) == [False, True, False]


@given(st.floats(0, 4), st.floats(0, 1), st.floats(0, 2))
def test_a_pads_nearest_level_agrees_with_its_verdict(pad_reader, both, high, low):
    reading = read(pad_reader, tiles((both, high, low)))
    first, second, third = reading["position"]
    assert [not 0.5 < first < 3.5, second > 0.5, third < 0.5] == list(reading["pad_logit"] > 0)


@pytest.mark.parametrize("abnormal", [False, True])
@pytest.mark.parametrize("count", [0, 1, 10])
def test_labels_of_one_class_leave_the_other_class_standing(abnormal, count):
    network = fitted([Example(tiles((4 if abnormal else 2, 0, 2)), abnormal, i) for i in range(count)])
    assert read(network, tiles(NORMAL))["score"] < 0.3
    assert read(network, tiles((2, 1, 2)))["score"] > 0.7


def test_a_row_that_is_all_normal_is_never_blamed():
    profile = chart(pad("harmless", RAINBOW, "nnnnn"))
    network = fitted([Example(tiles([4], profile), True, i, {"harmless": "4"}) for i in range(10)], profile)
    reading = read(network, tiles([4], profile))
    assert reading["score"] < 0.01
    assert 3.5 < reading["position"][0] < 5.5
