import copy
import gc

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from labeltool.learning.explain import explain
from labeltool.learning.map_audit import falls
from labeltool.learning.network import Network, to_tensor
from labeltool.records import Method
from tests.learning.drawings import CROP_CORNERS, NORMAL, crop, read, tiles, unfitted

each_method = pytest.mark.parametrize("method", Method)
RED = np.full((100, 300, 3), (200, 60, 0), np.uint8)
PATCH = np.s_[10:30, 20:40]


class GreenSpotter(Network):
    """Its evidence is how much greener than `RED` each pixel is."""

    evidence_name, baseline_name = "greenness", "plain red"

    def __init__(self):
        super().__init__()
        self.evidence = nn.ReLU()
        self.calls_left = np.inf

    def forward(self, pixels):
        green = pixels[:, 1:2] - 61 / 255
        evidence = self.evidence(green)
        self.calls_left -= 1
        if self.calls_left < 0:
            raise IndexError("forced")
        return {"logit": (evidence.sum((1, 2, 3)) + green.clamp(max=-1 / 255).mean((1, 2, 3)) * 200) / 40 - 3}

    def fit(self, examples, *, seed, progress):
        raise NotImplementedError

    def baseline(self, pixels):
        return to_tensor(RED[None, : pixels.shape[2], : pixels.shape[3]])


def with_patch(green):
    picture = RED.copy()
    picture[PATCH][..., 1] = green
    return picture


def share(attribution, where):
    positive = attribution.values.clip(0)
    return positive[where].sum() / positive.sum()


def change_in_logit(network, picture):
    pixels = to_tensor(picture[None])
    return float(network.logit(pixels) - network.logit(network.baseline(pixels)))


def count_tensors():
    gc.collect()
    return sum(type(each) is torch.Tensor for each in gc.get_objects())


@each_method
def test_each_method_finds_a_planted_patch(method):
    attribution = explain(GreenSpotter(), with_patch(255), method)
    assert (attribution.values.shape, attribution.values.dtype) == ((100, 300), np.float32)
    assert share(attribution, PATCH) > 0.95
    assert attribution.strength > 0.9


@each_method
def test_the_map_changes_when_the_weights_are_randomised(method, colour_reader):
    """The sanity check of Adebayo et al. (2018): a map that survived this would only be tracing edges."""
    picture, spoiled = crop(np.random.default_rng(4), guilty=1), copy.deepcopy(colour_reader)
    spoiled.weights.normal_(std=float(spoiled.weights.std()), generator=torch.Generator().manual_seed(0))
    maps = [explain(network, picture, method).values.ravel() for network in (colour_reader, spoiled)]
    assert maps[0] @ maps[1] < 0.5 * np.linalg.norm(maps[0]) * np.linalg.norm(maps[1]) + 1e-12


def test_the_highlighted_area_carries_the_score_and_a_random_one_does_not():
    network, picture = GreenSpotter(), with_patch(255)
    fall, random_fall = falls(network, picture, explain(network, picture, Method.GRADCAM_PP), seed=0)
    assert fall == pytest.approx(change_in_logit(network, picture)) and random_fall < fall / 4


def test_captions_name_the_true_method_and_layer():
    assert [explain(GreenSpotter(), with_patch(255), method).caption for method in Method] == [
        "Saliency on the pixels.",
        "Integrated Gradients on the pixels, from plain red.",
        "Grad-CAM on greenness.",
        "Grad-CAM++ on greenness.",
    ]


@each_method
def test_weak_evidence_is_drawn_weakly(method):
    weak, strong = (explain(GreenSpotter(), with_patch(green), method) for green in (110, 255))
    assert 0 < weak.strength < strong.strength / 2


@each_method
@pytest.mark.parametrize("green", [60, 0], ids=["the baseline itself", "only negative evidence"])
def test_no_highlight_is_invented(method, green):
    attribution = explain(GreenSpotter(), with_patch(green), method)
    assert np.isfinite(attribution.values).all()
    assert attribution.strength == 0
    assert "empty" in attribution.caption


@each_method
def test_a_normal_picture_has_an_empty_map(method, pad_reader, colour_reader):
    for network, picture in ((pad_reader, tiles(NORMAL)), (colour_reader, crop(np.random.default_rng(3)))):
        attribution = explain(network, picture, method)
        assert attribution.strength == 0
        assert "empty" in attribution.caption


@each_method
@pytest.mark.parametrize("grey", [0, 128])
def test_a_flat_picture_has_a_finite_map(method, grey, pad_reader, colour_reader):
    for network, shape in ((pad_reader, (32, 96, 3)), (colour_reader, (96, 96, 3))):
        assert np.isfinite(explain(network, np.full(shape, grey, np.uint8), method).values).all()


@pytest.mark.parametrize("method", [Method.IG, Method.GRADCAM, Method.GRADCAM_PP])
@pytest.mark.parametrize(("positions", "guilty"), [((0, 0, 2), 0), ((4, 0, 1), 0), ((3, 1, 1), 1), ((1, 0, 0), 2)])
def test_the_guilty_pad_is_lit_and_no_other(method, positions, guilty):
    attribution = explain(unfitted(), tiles(positions), method)
    assert share(attribution, np.s_[:, 32 * guilty : 32 * guilty + 32]) > 0.9
    assert attribution.strength > 0.9


@pytest.mark.parametrize("guilty", range(3))
def test_the_guilty_pad_is_lit_with_no_chart(colour_reader, guilty):
    attribution = explain(colour_reader, crop(np.random.default_rng(4), guilty), Method.GRADCAM_PP)
    assert share(attribution, CROP_CORNERS[guilty]) > 0.9


@settings(max_examples=20)
@given(st.tuples(st.floats(0, 4), st.floats(0, 1), st.floats(0, 2)))
def test_integrated_gradients_sum_to_the_change_in_the_logit(pad_reader, positions):
    total = explain(pad_reader, tiles(positions), Method.IG).values.sum()
    assert total == pytest.approx(change_in_logit(pad_reader, tiles(positions)), rel=0.05, abs=0.05)


def test_integrated_gradients_sum_to_the_change_in_the_logit_with_no_chart(colour_reader):
    picture = crop(np.random.default_rng(5), guilty=1)
    total = explain(colour_reader, picture, Method.IG).values.sum()
    assert total == pytest.approx(change_in_logit(colour_reader, picture), rel=0.05)


def test_explaining_leaves_no_hooks_and_no_tensors_behind_even_when_it_fails():
    network, picture = GreenSpotter(), with_patch(255)[:32, :48]
    for method in Method:
        explain(network, picture, method)
    before = count_tensors()
    for method in list(Method) * 50:
        explain(network, picture, method)
    network.calls_left = 1
    with pytest.raises(IndexError, match="forced"):
        explain(network, picture, Method.GRADCAM_PP)
    assert not any(module._forward_hooks or module._backward_hooks for module in network.modules())
    assert count_tensors() <= before


def test_explaining_changes_no_score(pad_reader):
    before = read(pad_reader, tiles((0, 1, 2)))
    with torch.no_grad():
        for method in Method:
            explain(pad_reader, tiles((0, 1, 2)), method)
    np.testing.assert_equal(read(pad_reader, tiles((0, 1, 2))), before)
