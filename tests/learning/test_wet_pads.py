"""The pad reader on pads that are not like their chart: measured values, the blank, and rows that fold back."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2lab

from labeltool.learning.chart import FAR, Chart
from labeltool.learning.explain import explain
from labeltool.learning.export import export
from labeltool.learning.network import to_tensor
from labeltool.learning.networks import score
from labeltool.learning.propagation import folds_of
from labeltool.learning.spans import span_of
from labeltool.profiles import Level, Pad
from labeltool.records import Example, Method
from labeltool.rig.runtime import open_session
from tests.learning.drawings import RAINBOW, accuracy, chart, fitted, pad, read, tiles, unfitted

BLOOD = ["#e0dd3c", "#a8c860", "#6aac72", "#58767f", "#eedc94", "#dcd792"]
"""The last two are speckled, and start again from yellow."""
CLEAR, BLUE, RED, GREEN = (1, 1, 1), (0.55, 0.8, 1), (1, 0.55, 0.7), (0.4, 1, 0.4)
"""What a sample's dye lets through."""


def named(*names, states=None, colours=RAINBOW):
    row = zip(names, colours, states or "n" * len(names), strict=False)
    levels = [Level(name=name, colour=colour, normal=state == "n") for name, colour, state in row]
    return Pad(name="pH", box=(0, 0, 8, 8), levels=levels)


PH = chart(named("5", "6", "7", "8", "9", states="AnnnA"))
WITH_BLANK = PH.model_copy(update={"blank": (10, 0, 8, 8)})
LIMITS = (5.8, 8.2)


def strip(ph, dye=None):
    tile = tiles([ph - 5], PH)
    return tile if dye is None else (np.vstack([tile, np.full((4, 32, 3), 235)]) * dye).round().astype(np.uint8)


def lot(count, seed, dyes=None):
    """Labelled with their values, and judged by limits that do not lie midway between swatches."""
    rng, examples = np.random.default_rng(seed), []
    for family, ph in enumerate(rng.uniform(5, 9, count)):
        dye = dyes and np.power(dyes[family % len(dyes)], rng.uniform(0.7, 1.1))
        pixels = strip(ph + rng.normal(0, 0.02), dye)
        examples.append(Example(pixels, not LIMITS[0] < ph < LIMITS[1], family, measured={"pH": ph}))
    return examples


def mean_error(network, examples):
    positions = network(to_tensor(np.stack([one.pixels for one in examples])))["position"][:, 0].numpy()
    return np.abs(positions + 5 - [one.measured["pH"] for one in examples]).mean()


@pytest.fixture(scope="module")
def dyed_reader():
    return fitted(lot(45, 0, (CLEAR, BLUE, RED)), WITH_BLANK)


@pytest.mark.parametrize(
    ("names", "level", "value", "expected"),
    [
        (("5", "6", "6.5"), None, 6.25, 1.5),
        (("5", "6", "6.5"), "5", 6.25, 1.5),
        (("9", "7", "5"), None, 5.5, 1.75),
        (("5", "6", "7"), None, 6, 1),
        (("5", "6", "7"), None, 4.75, -0.25),
        (("5", "6", "7"), None, 12, (1.5, FAR)),
        (("neg", "100", "250"), None, 0, (-FAR, 0.5)),
        (("neg", "100", "250"), None, 40, (-FAR, 1.5)),
        (("neg", "100", "250"), "100", 40, (0.5, 1.5)),
        (("10", "trace", "30", "40"), None, 12, (-FAR, 2.5)),
        (("10", "50", "250", "10.0", "50.0"), None, 30, (-FAR, FAR)),
        (("neg", "+", "++"), None, 3, (-FAR, FAR)),
        (("neg", "+", "++"), "+", 3, (0.5, 1.5)),
    ],
)
def test_a_value_is_placed_among_the_numbers_of_its_row(names, level, value, expected):
    span = span_of(named(*names), level, value)
    assert ((span.low + span.high) / 2 if span.exact else (span.low, span.high)) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_values_and_verdicts_tell_where_between_two_swatches_the_limit_lies(seed):
    network = fitted(lot(80, seed), PH)
    assert network.limits[0, 0, [0, 3]] + 5 == pytest.approx(LIMITS, abs=0.1)
    assert [read(network, strip(ph))["score"] > 0.5 for ph in (5.6, 6, 8, 8.4)] == [True, False, False, True]


def test_a_verdict_that_another_pad_may_explain_moves_no_limit():
    profile = chart(PH.pads[0], pad("other", RAINBOW[:2], "nA"))
    examples = [Example(tiles((0.9, 1), profile), True, i, measured={"pH": 5.9}) for i in range(10)]
    assert fitted(examples, profile).limits[0, 0, 0] == pytest.approx(0.5)


def test_the_blank_takes_the_samples_own_colour_out_of_the_reading(dyed_reader):
    test = lot(150, 1, (CLEAR, BLUE, RED))
    assert mean_error(unfitted(WITH_BLANK), test) > 0.3
    assert mean_error(dyed_reader, test) < 0.08
    assert accuracy(dyed_reader, test) > 0.94
    assert score(dyed_reader, np.stack([one.pixels for one in test]))["strangeness"].max() < 1


def test_plain_verdicts_learn_from_the_blank_too():
    train, test = ([replace(one, measured={}) for one in lot(120, seed, (CLEAR, BLUE, RED))] for seed in (0, 1))
    assert accuracy(fitted(train, WITH_BLANK), test) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_values_levels_and_verdicts_may_be_mixed_and_a_few_wrong(seed):
    train = lot(75, seed, (BLUE, RED))
    train[25:50] = [replace(one, measured={}, levels={"pH": f"{one.measured['pH']:.0f}"}) for one in train[25:50]]
    train[50:] = [replace(one, measured={}) for one in train[50:]]
    train[0] = replace(train[0], measured={"pH": 5 + (train[0].measured["pH"] - 3) % 4})
    train[25] = replace(train[25], levels={"pH": str(5 + (int(train[25].levels["pH"]) - 3) % 5)})
    train[50] = replace(train[50], abnormal=not train[50].abnormal)
    network, test = fitted(train, WITH_BLANK), lot(150, 9, (BLUE, RED))
    assert mean_error(network, test) < 0.12
    assert accuracy(network, test) > 0.9


def test_held_out_logits_are_like_those_of_training_again_without_the_fold(dyed_reader):
    examples, folds = lot(45, 0, (CLEAR, BLUE, RED)), folds_of(torch.arange(45)).numpy()
    for fold in range(3):
        again = fitted([one for one in examples if folds[one.family] != fold], WITH_BLANK)
        logits = score(again, np.stack([one.pixels for one in examples])[folds == fold])["logit"]
        np.testing.assert_allclose(dyed_reader.held_out[folds == fold], logits, atol=1, rtol=0.25)


def test_labels_from_a_single_group_are_not_learned_twice_over():
    network = fitted([replace(one, family=0) for one in lot(30, 0, (RED,))], WITH_BLANK)
    assert mean_error(network, lot(60, 1, (RED,))) < 0.12


def test_a_sample_of_a_colour_that_no_label_had_is_strange(dyed_reader):
    picture = strip(7, CLEAR)
    picture[32:] = strip(7, GREEN)[32:]
    assert read(unfitted(WITH_BLANK), picture)["strangeness"] < 1 < read(dyed_reader, picture)["strangeness"]


def test_a_few_labels_put_a_whole_row_on_the_chart_but_no_foreign_colour():
    def pale(ph):
        return (0.6 * strip(ph) + 0.4 * 255).round().astype(np.uint8)

    network = fitted([Example(pale(ph), ph == 5, ph, {"pH": str(ph)}) for ph in (5, 6, 6, 7, 8)], PH)
    for ph in (5, 5.3, 6.5, 7.5, 8):
        assert read(unfitted(PH), pale(ph))["strangeness"] > 1 or ph > 7
        assert read(network, pale(ph))["strangeness"] < 1
        assert read(network, pale(ph))["position"] + 5 == pytest.approx(ph, abs=0.45)
    for foreign in ((245, 245, 240), (20, 20, 20), (130, 85, 65), (200, 40, 220)):
        assert read(network, np.full((32, 32, 3), foreign, np.uint8))["strangeness"] > 1


def test_the_exported_graph_reads_a_blank_as_torch_does(dyed_reader, tmp_path):
    session = open_session(export(dyed_reader, (36, 32), tmp_path))
    for example in lot(12, 2, (BLUE, RED, GREEN)):
        got = session.run(None, {"pixels": to_tensor(example.pixels[None]).numpy()})
        for output, expected in zip(got, score(dyed_reader, example.pixels[None]).values(), strict=True):
            np.testing.assert_allclose(output, expected, atol=1e-3)


@pytest.mark.parametrize("method", Method)
def test_an_explanation_blames_the_pad_and_never_the_blank(dyed_reader, method):
    found = explain(dyed_reader, strip(5, RED), method)
    assert found.strength > 0.8 and found.values[:32].sum() > 0 and not found.values[32:].any()
    assert explain(dyed_reader, strip(7, RED), method).strength == 0


def test_the_colour_reader_learns_and_explains_with_a_blank():
    profile = WITH_BLANK.model_copy(update={"pads": (Pad(name="pH", box=(0, 0, 8, 8)),)})
    network = fitted(lot(60, 0, (CLEAR, RED)), profile)
    assert accuracy(network, lot(60, 1, (CLEAR, RED))) > 0.8
    values = explain(network, strip(9, RED), Method.GRADCAM_PP).values
    assert values.shape == (36, 32) and values[:32].max() > values[32:].max()


def test_only_the_step_to_the_speckled_swatches_is_a_jump():
    jumps = Chart([pad("blood", BLOOD, "nAAAAA"), pad("smooth", RAINBOW, "AnnnA")]).jumps
    assert jumps.nonzero().tolist() == [[0, 3]]


def read_around_swatches(row, seed):
    """For colours scattered about the row's swatches: the distance to each swatch, the level read, and the score."""
    swatches = np.array([level.rgb for level in row.levels])
    rgbs = np.random.default_rng(seed).normal(swatches.repeat(5, 0), 20).clip(0, 255).astype(np.uint8)
    found = score(unfitted(chart(row)), np.tile(rgbs[:, None, None], (1, 32, 32, 1)))
    distances = np.linalg.norm(rgb2lab(rgbs / 255)[:, None] - rgb2lab(swatches / 255), axis=2)
    levels = found["position"][:, 0].round().clip(0, len(swatches) - 1).astype(int)
    return zip(distances, levels, 1 / (1 + np.exp(-found["logit"])), strict=True)


@given(st.permutations([*BLOOD, RAINBOW[0]]), st.text("nA", min_size=6, max_size=6), st.integers(0, 99))
def test_however_a_row_folds_no_level_is_read_whose_swatch_is_far(colours, states, seed):
    """A verdict that is beyond doubt confines the choice to the swatches that agree with it."""
    abnormal = np.array([state == "A" for state in "n" + states])
    for distances, level, chance in read_around_swatches(pad("folded", colours, "n" + states), seed):
        choice = distances if abs(chance - 0.5) < 0.199 else distances[abnormal == (chance > 0.5)]
        assert distances[level] < choice.min() + 15.1


@pytest.mark.parametrize("seed", range(10))
def test_the_blood_row_is_read_by_a_swatch_near_the_pad(seed):
    for distances, level, _ in read_around_swatches(pad("blood", BLOOD, "nAAAAA"), seed):
        assert distances[level] < distances.min() + 10


def test_a_yellow_pad_is_never_green_or_dark_blue_even_when_labels_differ_on_which_yellow_it_is():
    row = pad("blood", BLOOD, "nAAAAA")
    yellows = [np.full((32, 32, 3), (232, 222, blue), np.uint8) for blue in range(70, 150, 4)]
    examples = [Example(one, bool(i % 2), i, {"blood": "4" if i % 2 else "0"}) for i, one in enumerate(yellows)]
    for network in (unfitted(chart(row)), fitted(examples, chart(row))):
        assert not np.isin(score(network, np.stack(yellows))["position"].round(), (2, 3)).any()


@given(st.tuples(*[st.integers(-25, 25)] * 3))
def test_a_colour_near_two_abnormal_ends_is_not_called_by_the_normal_middle(offset):
    profile = chart(pad("loop", [*RAINBOW[:4], "#b03c48"], "AnnnA"))
    assert read(unfitted(profile), (tiles([0], profile) + np.array(offset)).astype(np.uint8))["score"] > 0.3
