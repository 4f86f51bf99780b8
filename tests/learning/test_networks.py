"""What every network promises."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import torch

from labeltool.errors import LabeltoolError
from labeltool.learning.export import export
from labeltool.learning.network import to_tensor
from labeltool.learning.networks import build, score
from labeltool.recipes import default_recipe, load_recipe, recipe_names
from labeltool.resources import PACKAGE
from tests.learning.drawings import CROPS, THREE_PADS, crops, fitted, shifted_lot, unfitted

KINDS = {"pad_reader": (THREE_PADS, shifted_lot(12, seed=2)), "colour_reader": (CROPS, crops(6, 6, seed=2))}
each_kind = pytest.mark.parametrize("kind", KINDS)


def pictures(kind):
    """Ordinary ones, then black, white and noise."""
    usual = [example.pixels for example in KINDS[kind][1]]
    noise = np.random.default_rng(0).integers(256, size=usual[0].shape, dtype=np.uint8)
    return np.stack([*usual, np.zeros_like(noise), np.full_like(noise, 255), noise])


def test_the_default_recipe_depends_on_the_chart():
    assert [default_recipe(profile).name for profile in (THREE_PADS, CROPS)] == ["pad-reader", "colour-reader"]


@pytest.mark.parametrize("name", recipe_names())
def test_every_shipped_recipe_builds(name):
    assert build(load_recipe(name), THREE_PADS, (32, 96)).evidence_name


@pytest.mark.parametrize("name", ["vgg", "", "../pyproject"])
def test_an_unknown_recipe_lists_the_known_ones(name):
    with pytest.raises(LabeltoolError, match=r"colour-reader.*pad-reader"):
        load_recipe(name)


def test_the_pad_reader_says_that_it_needs_a_chart():
    with pytest.raises(LabeltoolError, match="needs a chart"):
        build(load_recipe("pad-reader"), CROPS, (96, 96))


def test_a_bad_setting_is_named():
    recipe = load_recipe("pad-reader")
    with pytest.raises(LabeltoolError, match="off_chart"):
        build(recipe.model_copy(update={"settings": recipe.settings | {"off_chart": -1}}), THREE_PADS, (32, 96))


@each_kind
def test_no_pictures_give_no_scores(kind, request):
    assert score(request.getfixturevalue(kind), pictures(kind)[:0])["logit"].shape == (0,)


@each_kind
def test_training_repeats_and_owes_nothing_to_earlier_training(kind):
    profile, examples = KINDS[kind]
    heard = []
    again = fitted(examples[3:9], profile, seed=5)
    again.fit(examples, seed=0, progress=lambda done, message: heard.append(done))
    torch.testing.assert_close(again.state_dict(), fitted(examples, profile).state_dict(), rtol=0, atol=0)
    assert len(heard) > 10
    assert heard == sorted(heard)
    assert 0 <= heard[0] <= heard[-1] <= 1


@each_kind
def test_held_out_logits_follow_the_other_families_labels_and_not_their_own(kind):
    profile, examples = KINDS[kind][0], shifted_lot(60, seed=3) if kind == "pad_reader" else crops(30, 30, seed=3)
    mistaken = [replace(next(one for one in examples if not one.abnormal), abnormal=True, levels={})] * 12
    others = [one for one in examples if one.family != mistaken[0].family]
    network = fitted([*mistaken, *others], profile)
    assert network.held_out[:12].max() < min(0, score(network, mistaken[0].pixels[None])["logit"] - 1)
    assert np.mean((network.held_out[12:] > 0) == [one.abnormal for one in others]) > 0.75


@each_kind
def test_progress_can_cancel_training(kind):
    def cancel(done, message):
        if done > 0.6:
            raise InterruptedError

    profile, examples = KINDS[kind]
    with pytest.raises(InterruptedError):
        unfitted(profile).fit(examples, seed=0, progress=cancel)


@each_kind
def test_saved_weights_restore_a_network(kind, request):
    network, restored = request.getfixturevalue(kind), unfitted(KINDS[kind][0])
    restored.load_state_dict(safetensors.torch.load(safetensors.torch.save(network.state_dict())))
    np.testing.assert_equal(score(restored, pictures(kind)), score(network, pictures(kind)))


@each_kind
def test_a_graph_traced_before_training_takes_the_new_weights_and_matches_torch(kind, request, tmp_path, capfd):
    network, pixels = request.getfixturevalue(kind), pictures(kind)
    export(unfitted(KINDS[kind][0]), pixels.shape[1:3], tmp_path)
    graph = export(network, pixels.shape[1:3], tmp_path)
    session = onnxruntime.InferenceSession(graph)
    for name, expected in score(network, pixels).items():
        found = [session.run([name], {"pixels": to_tensor(picture[None]).numpy()})[0][0] for picture in pixels]
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0, equal_nan=False)
    assert len(list(tmp_path.iterdir())) == 1
    assert str(PACKAGE).encode() not in graph
    assert capfd.readouterr() == ("", "")


def test_a_damaged_cache_is_traced_again(colour_reader, tmp_path):
    graph = export(colour_reader, (96, 96), tmp_path)
    (cached,) = tmp_path.iterdir()
    cached.write_bytes(graph[: len(graph) // 2])
    assert export(colour_reader, (96, 96), tmp_path) == graph
