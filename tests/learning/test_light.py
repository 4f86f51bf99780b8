"""Ready-made crops in varied light, with constant patches but no reference photo."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from labeltool.learning.colours import from_lab, to_lab
from labeltool.learning.explain import explain
from labeltool.learning.export import export
from labeltool.learning.network import to_tensor
from labeltool.learning.networks import build, score
from labeltool.profiles import Profile
from labeltool.recipes import load_recipe
from labeltool.records import Example, Method, unheard
from labeltool.vision import checks
from labeltool.vision.decode import encode_png
from labeltool.vision.prepare import Preparer
from tests.learning.drawings import accuracy, pad, read

GREYS = ["#c8c8b4", "#aaaa96", "#8c8c78", "#6e6e5a"]
"""Only lightness tells these apart, so a dim lamp passes for a higher level."""
PADS = [pad(name, GREYS, "nnAA").model_copy(update={"box": (x, 0, 8, 8)}) for name, x in (("left", 0), ("right", 8))]
PROFILE = Profile(kind="cartridge", name="Crops", pads=PADS, patches=[(0, 8, 8, 8), (8, 8, 8, 8)])
PREPARER = Preparer(PROFILE, None)


def photo(levels, light=1.0, patches=((200, 200, 200), (60, 90, 170))):
    colours = np.array([[PADS[0].levels[level].rgb for level in levels], patches]) * light
    return colours.round().astype(np.uint8).repeat(8, 0).repeat(8, 1)


def prepared(*scene, **more):
    return PREPARER.prepare(encode_png(photo(*scene, **more))).pixels


def example(levels, light, family):
    names = {each.name: str(level) for each, level in zip(PADS, levels, strict=True)}
    return Example(prepared(levels, light), bool(max(levels) > 1), family, names)


def lot(count, seed):
    rng = np.random.default_rng(seed)
    lights = rng.uniform(0.7, 1.2, (count, 1)) * rng.uniform(0.96, 1.04, (count, 3))
    return [example(rng.choice(4, 2, p=[0.3, 0.4, 0.2, 0.1]), light, family) for family, light in enumerate(lights)]


def taught(examples, recipe="pad-reader"):
    network = build(load_recipe(recipe), PROFILE, PREPARER.shape)
    network.fit(examples, seed=0, progress=unheard)
    return network


@pytest.fixture(scope="module")
def reader():
    return taught(lot(60, seed=0))


@given(st.tuples(*[st.integers(0, 255)] * 3))
def test_a_colour_comes_back_from_lab(rgb):
    colour = torch.tensor(rgb).double() / 255
    torch.testing.assert_close(from_lab(to_lab(colour)), colour, atol=1e-4, rtol=0)


def test_each_tile_stands_on_its_patches_with_the_nearest_first():
    pixels = prepared((0, 3))
    assert pixels.shape == (*PREPARER.shape, 3)
    assert pixels[-1, [0, 4, 32, 36], 0].tolist() == [200, 60, 60, 200]
    assert PREPARER.prepare(encode_png(photo((0, 3))[:12])).problem == checks.TOO_SMALL.format("a colour patch")


def test_levels_teach_what_the_light_does(reader):
    test = lot(100, seed=1)
    assert accuracy(taught([]), test) < 0.85
    assert accuracy(reader, test) > 0.98


def test_light_that_merely_came_with_a_level_is_not_taken_for_it():
    levels = [family % 4 for family in range(40)]
    reader = taught([example((level, 0), 1.1 if level > 1 else 1.0, family) for family, level in enumerate(levels)])
    assert read(reader, prepared((3, 0)))["score"] > 0.7
    assert read(reader, prepared((0, 0), 1.1))["score"] < 0.3


@pytest.mark.parametrize("examples", [lot(1, seed=2), [replace(one, levels={}) for one in lot(20, seed=2)]])
def test_with_no_levels_to_check_it_by_colours_are_left_as_they_are(examples):
    assert taught(examples).light.weights.abs().max() < 1e-4


def test_a_covered_patch_or_a_new_light_is_strange(reader):
    assert max(read(reader, one.pixels)["strangeness"].max() for one in lot(20, seed=3)) < 1
    assert read(reader, prepared((0, 0), patches=((200, 200, 200), (200, 150, 130))))["strangeness"].min() > 1
    assert read(reader, prepared((0, 0), (1.1, 0.8, 0.5)))["strangeness"].min() > 1


@pytest.mark.parametrize("method", Method)
def test_in_dim_light_only_the_abnormal_pad_is_highlighted(reader, method):
    found = explain(reader, prepared((0, 3), 0.72), method)
    assert found.strength > 0.9
    assert np.abs(found.values[:32, 32:]).sum() > 0.9 * np.abs(found.values).sum()


def test_the_rigs_graph_corrects_the_light_too(reader, tmp_path):
    pixels = np.stack([one.pixels for one in lot(5, seed=4)])
    export(taught([]), PREPARER.shape, tmp_path)
    session = onnxruntime.InferenceSession(export(reader, PREPARER.shape, tmp_path))
    for name, expected in score(reader, pixels).items():
        found = [session.run([name], {"pixels": to_tensor(picture[None]).numpy()})[0][0] for picture in pixels]
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("recipe", ["colour-reader", "convnet3-4"])
def test_other_recipes_take_these_pictures(recipe):
    network = build(load_recipe(recipe), PROFILE, PREPARER.shape)
    assert explain(network, prepared((0, 3)), Method.GRADCAM).values.shape == PREPARER.shape
