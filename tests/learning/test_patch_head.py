"""The patch model's head, on made-up features in which a defect is one patch pushed along a fixed direction."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from labeltool.learning.patches.fitting import fit_head
from labeltool.learning.patches.head import PatchHead
from labeltool.learning.patches.scorer import MEMBERS, deal
from labeltool.learning.patches.shortlist import Search
from labeltool.learning.patches.vote import fit_ridge
from labeltool.records import Example, unheard

CHANNELS, GRID = 200, (10, 12)
DEFECT = np.random.default_rng(0).normal(0, 14, CHANNELS)
TEXTURES = np.random.default_rng(1).normal(0, 12, (6, CHANNELS))


def parts(good, bad, seed=0):
    rng, examples = np.random.default_rng(seed), []
    for number in range(good + bad):
        features = TEXTURES[rng.integers(len(TEXTURES), size=GRID)] + rng.normal(0, 4, (*GRID, CHANNELS))
        features[rng.integers(GRID[0]), rng.integers(GRID[1])] += DEFECT * (number >= good)
        examples.append(Example(features.round().astype(np.int8), number >= good, family=number, specimen=number))
    return examples


def fit(examples):
    head = PatchHead(CHANNELS)
    return head, fit_head(head, examples, seed=0, progress=unheard).numpy()


@torch.no_grad()
def logits(head, examples):
    return head(torch.tensor(np.stack([one.pixels for one in examples])).float()).numpy()


def verdicts(examples):
    return np.array([one.abnormal for one in examples])


@pytest.fixture(scope="module")
def learned():
    return fit(parts(40, 16))


def test_held_out_logits_are_on_the_scale_of_new_photos(learned):
    (head, held_out), new = learned, parts(40, 16, seed=1)
    assert np.array_equal(held_out > 0, verdicts(new)) and np.array_equal(logits(head, new) > 0, verdicts(new))
    for side in (verdicts(new), ~verdicts(new)):
        assert held_out[side].mean() == pytest.approx(logits(head, new)[side].mean(), rel=0.2)


def test_the_same_photos_and_seed_give_the_same_model(learned):
    head, held_out = fit(parts(40, 16))
    assert np.array_equal(held_out, learned[1])
    torch.testing.assert_close(head.state_dict(), learned[0].state_dict(), rtol=0, atol=0)


def test_labels_that_mean_nothing_cannot_be_told_from_held_out_logits():
    twins = [replace(one, abnormal=one.family % 2 == 0) for one in parts(40, 0) for _ in range(2)]
    _, held_out = fit([replace(one, specimen=number) for number, one in enumerate(twins)])
    assert np.mean((held_out > np.median(held_out)) == verdicts(twins)) < 0.7


def test_wrong_labels_are_the_least_likely_by_held_out_logits():
    wrong = {3, 9, 20, 45, 50}
    examples = [replace(one, abnormal=one.abnormal != (one.family in wrong)) for one in parts(40, 16)]
    _, held_out = fit(examples)
    assert wrong <= set(np.where(verdicts(examples), held_out, -held_out).argsort()[:8])


def test_a_sound_view_of_a_bad_part_is_held_out_as_normal():
    sound = [replace(one, abnormal=True, family=20 + n, specimen=20 + n) for n, one in enumerate(parts(8, 0, seed=2))]
    _, held_out = fit(parts(20, 8) + sound)
    assert (held_out[20:28] > 0).all() and (held_out[28:] < 0).all()


def test_with_no_bad_parts_about_one_good_one_in_ten_is_held_out_as_abnormal():
    head, held_out = fit(parts(30, 0))
    assert (held_out > 0).sum() == 3
    assert (logits(head, parts(0, 5, seed=1)) > 0).all()


def test_nothing_is_held_out_when_one_family_holds_every_bad_part():
    head, held_out = fit(parts(10, 1))
    assert np.isnan(held_out).all()
    assert (logits(head, parts(0, 5, seed=1)) > 0).all()


@pytest.mark.parametrize("bad", [2, 4, 9])
def test_folds_keep_families_whole_and_share_out_the_bad_ones(bad):
    families = torch.arange(60) // 3
    folds = deal(families, families < bad)
    assert (folds.view(-1, 3) == folds[::3, None]).all()
    counts = folds[families < bad].bincount(minlength=MEMBERS)
    assert counts.max() - counts.min() <= 3


def test_an_unseen_vote_is_that_of_a_ridge_fitted_without_the_family():
    inputs = torch.randn(12, 30, generator=torch.Generator().manual_seed(0))
    abnormal, families, taught = torch.arange(12) % 3 == 0, torch.arange(12) // 2, torch.arange(12) != 5
    unseen = fit_ridge(inputs, abnormal, families, taught).unseen
    for family in families.unique():
        rest = (families != family) & taught
        weights, bias, _ = fit_ridge(inputs[rest], abnormal[rest], families[rest], taught[rest])
        torch.testing.assert_close(
            unseen[families == family], inputs[families == family] @ weights + bias, rtol=0, atol=1e-3
        )


def test_wrong_labels_count_less_in_the_vote(monkeypatch):
    examples, new = parts(40, 16), parts(40, 16, seed=1)
    spoiled = [replace(one, abnormal=one.abnormal != (one.family % 9 == 0)) for one in examples]
    head, held_out = fit(spoiled)
    monkeypatch.setattr("labeltool.learning.patches.fitting.DOUBT", np.inf)
    trusting, same = fit(spoiled)
    assert np.array_equal(held_out, same)
    signs = np.where(verdicts(new), 1, -1)
    assert (signs * logits(head, new)).min() > (signs * logits(trusting, new)).min()


def test_a_doubted_label_still_raises_the_score_of_its_kind_of_defect(learned):
    def faint(example):
        pixels = example.pixels.copy()
        pixels[4:6, 4:6, :40] += 6
        return replace(example, pixels=pixels, abnormal=True, family=99, specimen=99)

    taught, *new = map(faint, parts(6, 0, seed=3))
    assert (logits(learned[0], new) < 0).all()
    assert logits(fit([*parts(40, 16), taught])[0], new).mean() > logits(learned[0], new).mean()


def test_a_shortlist_holds_the_box_and_true_distances_to_other_families():
    torch.manual_seed(0)
    patches, allowed = torch.randn(3, 300, 8), torch.ones(3, 300, dtype=torch.bool)
    allowed[2, 5:] = False
    bank, own = patches[:2].flatten(0, 1)[torch.arange(600) * 7 % 600], torch.arange(600) * 7 % 600 // 300
    search = Search(patches, allowed, torch.tensor([0, 1]), bank, own=torch.arange(3)[:, None] == own)
    found = search.most_suspect(lambda patches, _: patches[..., 0])
    assert found.patches[0, 0, 0] == patches[0, :, 0].max()
    assert set(found.patches[2, found.allowed[2], 0].tolist()) == set(patches[2, :5, 0].tolist())
    true = torch.cdist(found.patches[0], patches[1]).amin(dim=1)
    torch.testing.assert_close(found.distances[0] * search.spread + search.usual, true, rtol=0, atol=1e-3)


def test_a_head_keeps_the_names_and_shapes_of_released_versions(learned):
    shapes = {name: tuple(value.shape) for name, value in learned[0].state_dict().items()}
    assert shapes == dict.fromkeys(("offset", "usual", "spread", "shift", "distance_weight", "trust"), ()) | {
        "centre": (CHANNELS,),
        "axes": (CHANNELS, 192),
        "bank": (2048, 192),
        "originals": (2048, CHANNELS),
        "ridge": (5 * CHANNELS,),
        "scorer.hidden": (193, 128),
        "scorer.hidden_bias": (128,),
        "scorer.output": (4, 32),
        "scorer.linear": (193, 4),
        "scorer.bias": (4,),
    }


@pytest.mark.parametrize("bad", [0, 8])
def test_defects_score_as_high_when_one_group_holds_all_but_one_of_the_good_parts(bad):
    examples, new = parts(30, bad), parts(0, 8, seed=1)
    for one in examples[:10]:
        one.pixels[0] = -one.pixels[0]  # A harmless look, which the one part outside the group does not have.
    grouped = [replace(one, family=0) if one.family < 29 else one for one in examples]
    head, held_out = fit(grouped)
    assert logits(head, new).mean() == pytest.approx(logits(fit(examples)[0], new).mean(), rel=0.25)
    assert np.isnan(held_out).tolist() == [one.family == 0 for one in grouped]
