"""The papers' networks and their method, at a small size and for a few steps."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.torch
import torch
from scipy.ndimage import center_of_mass

from labeltool.errors import LabeltoolError
from labeltool.learning.explain import explain
from labeltool.learning.export import export
from labeltool.learning.network import to_tensor
from labeltool.learning.networks import build, score
from labeltool.learning.papers import clock, splits
from labeltool.learning.papers import network as paper_network
from labeltool.learning.papers.architectures import ARCHITECTURES
from labeltool.learning.papers.augmentation import Copy, augment, balanced_copies
from labeltool.learning.papers.canvas import Canvas, in_proportion
from labeltool.learning.papers.training import Training
from labeltool.recipes import load_recipe
from labeltool.records import Example, Method, unheard
from tests.learning.drawings import CROPS, NORMAL, THREE_PADS, accuracy, crops, tiles

SMALL = {"size": [64, 64], "epochs": 2, "epoch_steps": 1, "batch": 2, "folds": 0, "runs": 1}
STRIP = (32, 96)
GUILTY = tiles((2, 1, 2))
"""The middle pad is abnormal."""
LOT = [Example(GUILTY if family % 2 else tiles(NORMAL), bool(family % 2), family) for family in range(10)]


def small(name="convnet3-4", profile=THREE_PADS, shape=STRIP, **settings):
    recipe = load_recipe(name)
    return build(recipe.model_copy(update={"settings": recipe.settings | SMALL | settings}), profile, shape)


def trained(name="convnet3-4", examples=LOT, seed=0, progress=unheard, **settings):
    network = small(name, **settings)
    network.fit(examples, seed=seed, progress=progress)
    return network


def generator():
    return torch.Generator().manual_seed(0)


@pytest.fixture(scope="module")
def briefly_trained(tmp_path_factory):
    """By name. Made-up weights stand in for ImageNet's."""

    @cache
    def train(name):
        architecture, path = ARCHITECTURES[name], tmp_path_factory.mktemp(name) / "weights.safetensors"
        torch.manual_seed(0)
        trunk = architecture.layers((64, 64)).trunk
        safetensors.torch.save_file(trunk.state_dict(prefix=architecture.prefix), path)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(paper_network, "find_weights", lambda model, progress: path)
            return trained(name, size=[48, 48], epochs=1, hold_out=False, schedule="constant")

    return train


@pytest.mark.parametrize(
    ("name", "count"), [("convnet3-4", 3_464_527), ("resnet18", 11_177_538), ("densenet121", 6_955_906)]
)
def test_the_parameter_counts_are_those_in_the_paper_and_building_downloads_nothing(name, count, monkeypatch):
    monkeypatch.delattr(paper_network, "find_weights")
    network = build(load_recipe(name), THREE_PADS, STRIP)
    assert sum(tensor.numel() for tensor in network.parameters()) == count


@pytest.mark.parametrize("pads", [1, 3, 6, 7])
def test_pads_lie_apart_on_black_and_map_back_to_their_own_tiles(pads):
    canvas = Canvas((32, 32 * pads), pads, (225, 215))
    strip = torch.arange(1.0, pads + 1).repeat_interleave(32).expand(1, 3, 32, -1)
    laid = canvas(strip)
    assert laid.shape == (1, 3, 225, 215)
    assert laid.round(decimals=3).unique().tolist() == list(range(pads + 1))
    torch.testing.assert_close(canvas.back(laid), strip)


def test_a_long_part_keeps_its_proportions():
    assert in_proportion((238, 672), (224, 224), 32) == (128, 384)


@pytest.mark.parametrize(("profile", "shape"), [(THREE_PADS, STRIP), (CROPS, (60, 170))])
@pytest.mark.parametrize("name", ["convnet3-4", "vgg16"])
def test_an_evidence_cell_is_drawn_where_it_looks(name, profile, shape):
    """With all weights equal, a cell's gradient is a hump over the middle of what it sees."""
    network = small(name, profile, shape, size=[96, 96])
    trunk = network.layers.trunk
    for index, layer in enumerate(trunk):
        if isinstance(layer, torch.nn.Conv2d):
            layer.weight.fill_(1 / layer.weight[0].numel())
        elif isinstance(layer, torch.nn.MaxPool2d):
            trunk[index] = torch.nn.AvgPool2d(2)
    picture = torch.ones(1, 3, *shape, requires_grad=True)
    cells = trunk(network.canvas(picture))[:, :1]
    one = torch.zeros_like(cells)
    one[0, 0, cells.shape[2] // 4, cells.shape[3] * 3 // 4] = 1
    looked = torch.autograd.grad(cells, picture, one)[0][0, 0]
    drawn = network.enlarge(one, shape)[0, 0]
    assert drawn.shape == shape
    near = max(network.architecture.stride / 2, 4)
    np.testing.assert_allclose(center_of_mass(drawn.numpy()), center_of_mass(looked.numpy()), atol=near)


def test_copies_balance_the_classes_and_a_crop_tells_nothing_of_the_class():
    copies = balanced_copies(crops(13, 4, seed=0), small().settings, generator())
    normal, abnormal = (
        Counter((copy.crop, copy.sharpness) for copy in copies if copy.example.abnormal == side) for side in (0, 1)
    )
    assert normal == abnormal
    assert normal.total() == 13 * 10
    assert {crop for crop, _ in normal} == {0, 5, 10, 15}
    assert len({copy.example.family for copy in copies}) == 17


@pytest.mark.parametrize("name", ["convnet3-4", "vgg16"])
@pytest.mark.parametrize("sharpness", [0, 3])
def test_augmentation_frames_a_picture_in_black_and_leaves_its_colour(name, sharpness):
    picture = torch.tensor([0.8, 0.5, 0.2])[:, None, None].repeat(1, 64, 64)
    varied = augment(picture, Copy(LOT[0], 10, sharpness), small(name).settings, generator())
    torch.testing.assert_close(varied[:, 24:40, 24:40], picture[:, 24:40, 24:40])
    assert not varied[:, :2].any()


def test_a_cartridge_is_never_flipped():
    assert not small(flips=True).settings.flips


def test_no_family_crosses_a_split():
    examples = [replace(example, family=example.family // 3) for example in crops(30, 18, seed=0)]
    folds = splits.folds(examples, 5, seed=0)
    assert len(folds) == 5
    assert sum(len(fold.held_out) for fold in folds) == len(examples)
    for split in [*folds, splits.hold_out(examples, seed=0)]:
        assert split.held_out
        assert not {one.family for one in split.taught} & {one.family for one in split.held_out}


def test_a_group_that_holds_most_of_a_verdict_is_learned_from():
    examples = [replace(example, family=0) if example.family < 16 else example for example in crops(20, 20, seed=0)]
    assert sum(example.abnormal for example in splits.hold_out(examples, seed=0).taught) >= 16


def test_the_course_has_every_fold_run_and_epoch_and_progress_hears_every_step():
    heard = []
    course = trained(folds=5, runs=3, progress=lambda *report: heard.append(report)).course
    assert [len(values) for values in course.model_dump().values()] == [2, 2, 5, 3]
    shares = [done for done, _ in heard]
    assert shares == sorted(shares)
    assert len(set(shares)) == 1 + 8 * 2
    assert heard[-1] == (1, "Run 3 of 3: Epoch 2 of 2, under a minute left")


def test_the_time_left_follows_the_pace(monkeypatch):
    heard = []
    monkeypatch.setattr(clock, "monotonic", iter([100, 110]).__next__)
    steps = clock.Clock(74, lambda done, message: heard.append(message))
    steps.step("Epoch 1")
    steps.step("Epoch 1")
    assert heard == ["Epoch 1", "Epoch 1, about 12 min left"]


def test_one_photo_of_each_class_trains_with_nothing_held_out():
    course = trained(examples=LOT[:2], folds=5, runs=3).course
    assert [len(values) for values in course.model_dump().values()] == [2, 0, 0, 0]


@pytest.mark.parametrize("examples", [LOT[::2], LOT[1::2], []])
def test_one_class_is_refused_before_any_download(examples, monkeypatch):
    monkeypatch.delattr(paper_network, "find_weights")
    with pytest.raises(LabeltoolError, match="both normal and abnormal"):
        trained("resnet18", examples)


@pytest.mark.parametrize("settings", [{"folds": 1}, {"runs": 2, "hold_out": False}, {"hue": 0.1}])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(LabeltoolError, match=next(iter(settings))):
        small(**settings)


def test_a_damaged_weights_file_is_named(tmp_path, monkeypatch):
    (path := tmp_path / "half.safetensors").write_bytes(b"half")
    monkeypatch.setattr(paper_network, "find_weights", lambda model, progress: path)
    with pytest.raises(LabeltoolError, match=r"half\.safetensors does not hold"):
        trained("resnet18")


@pytest.mark.parametrize(("schedule", "rate"), [("adaptive", 2.5e-5), ("constant", 1e-4)])
def test_the_adaptive_rate_halves_while_the_loss_stalls(schedule, rate, monkeypatch):
    network = small(schedule=schedule, epochs=11)
    training = Training(network.layers, network.canvas, network.settings, generator())
    monkeypatch.setattr(training, "_step", lambda batch: 0.5)
    training.run(splits.Split(LOT), clock.Clock(11, unheard), "")
    assert training.optimiser.param_groups[0]["lr"] == rate


def test_training_repeats_whatever_else_uses_torch_and_owes_nothing_to_earlier_training():
    settings = {"shift": 0.1, "rotation": 10, "runs": 2}
    again = trained(seed=1, **settings)
    with torch.no_grad():
        again.fit(LOT, seed=0, progress=lambda done, message: torch.rand(1))
    torch.testing.assert_close(again.state_dict(), trained(**settings).state_dict(), rtol=0, atol=0)


def test_a_cancelled_training_changes_nothing():
    def cancel(done, message):
        if done > 0.4:
            raise InterruptedError

    network = small()
    with pytest.raises(InterruptedError):
        network.fit(LOT, seed=0, progress=cancel)
    torch.testing.assert_close(network.state_dict(), small().state_dict())


def test_convnet3_4_learns_and_integrated_gradients_finds_the_guilty_pad():
    network = trained(epochs=3, epoch_steps=50, batch=8)
    assert accuracy(network, LOT) == 1
    found = explain(network, GUILTY, Method.IG)
    assert found.strength > 0.5
    assert found.values[:, 32:64].sum() == pytest.approx(found.values.sum())


def test_resnet18_learns_from_imagenet_weights_and_grad_cam_finds_the_guilty_pad():
    network = trained("resnet18", size=[96, 96], epochs=1, epoch_steps=50, batch=6, hold_out=False)
    assert accuracy(network, LOT) == 1
    assert explain(network, GUILTY, Method.GRADCAM).values.argmax() % 96 // 32 == 1


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_explainer_maps_the_prepared_picture(name, method, briefly_trained):
    values = explain(briefly_trained(name), GUILTY, method).values
    assert values.shape == STRIP
    assert np.isfinite(values).all()
    assert values.any() or method == Method.GRADCAM


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_saved_weights_restore_a_network(name, briefly_trained):
    network, restored, pixels = briefly_trained(name), small(name, size=[48, 48]), np.stack([GUILTY] * 5)
    restored.load_state_dict(safetensors.torch.load(safetensors.torch.save(network.state_dict())))
    np.testing.assert_equal(score(restored, pixels), score(network, pixels))
    assert score(restored, pixels[:0])["logit"].shape == (0,)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_graph_traced_before_training_takes_the_new_weights_and_statistics(name, briefly_trained, tmp_path):
    network = briefly_trained(name)
    export(small(name, size=[48, 48]), STRIP, tmp_path)
    session = onnxruntime.InferenceSession(export(network, STRIP, tmp_path))
    for output, expected in score(network, GUILTY[None]).items():
        found = session.run([output], {"pixels": to_tensor(GUILTY[None]).numpy()})[0]
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=1e-4)
    assert len(list(tmp_path.iterdir())) == 1


def test_the_shared_cache_holds_nothing_that_was_learned(briefly_trained, tmp_path):
    networks = {"trained": briefly_trained("convnet3-4"), "unfitted": small(size=[48, 48])}
    for folder, network in networks.items():
        export(network, STRIP, tmp_path / folder)
    first, second = (onnx.load(next((tmp_path / folder).iterdir())) for folder in networks)
    assert first == second


@pytest.mark.parametrize(("settings", "covered"), [({"folds": 2}, 10), ({}, 2), ({"hold_out": False}, 0)])
def test_only_photos_that_were_held_out_get_a_held_out_logit(settings, covered):
    network = trained(**settings)
    known = np.isfinite(network.held_out)
    assert (len(known), known.sum()) == (10, covered)
    if not settings:  # The one run is also the network that is kept.
        logits = score(network, np.stack([example.pixels for example in LOT]))["logit"]
        np.testing.assert_allclose(network.held_out[known], logits[known], atol=1e-4)
