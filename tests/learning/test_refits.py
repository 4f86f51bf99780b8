"""Held out means that nothing in the judging model has seen the label."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from labeltool.learning import refits
from labeltool.learning.lessons import Classroom
from labeltool.recipes import default_recipe
from labeltool.records import Call, unheard
from labeltool.store import specimens
from labeltool.store.reports import HeldOut
from labeltool.workflow.trust import gate
from tests.specimens import add, specimen_of


@given(st.integers(0, 10_000), st.integers(1, 60))
def test_each_verdict_is_shared_out_evenly_and_new_labels_move_no_family(seed, count):
    abnormal = np.random.default_rng(seed).random(count + 10) < 0.3
    examples = [(100 - at, at, bool(one)) for at, one in enumerate(abnormal)]
    folds = refits.deal_folds(examples[:count][::-1])
    assert folds.items() <= refits.deal_folds(examples).items()
    for verdict in (False, True):
        dealt = [folds[family] for family, _, one in examples[:count] if one == verdict]
        assert np.ptp(np.bincount(dealt, minlength=refits.FOLDS)) <= 1


def test_turning_a_folds_labels_over_changes_the_calls_on_every_fold_but_that_one(trained, monkeypatch):
    classroom = Classroom(trained, default_recipe(trained.profile), unheard)
    lessons = classroom.lessons(specimens.labelled(trained, "train"), unheard)
    before = refits.cross_validate(classroom, lessons, 0.05, unheard)
    assert len(before.calls) == len(lessons)

    def turned(one):
        label = one.label.model_copy(update={"uid": f"turned {one.label.uid}"})
        return replace(one, label=label, example=replace(one.example, abnormal=not one.example.abnormal))

    first = {one.photo.id for one in lessons if before.folds[one.photo.specimen_id] == 0}
    monkeypatch.setattr(
        refits, "deal_folds", lambda _: {one.example.family: before.folds[one.photo.specimen_id] for one in lessons}
    )
    monkeypatch.setattr(
        refits.cache, "load", lambda path, load=refits.cache.load: None if "refits" in path.parts else load(path)
    )
    after = refits.cross_validate(
        classroom, [turned(one) if one.photo.id in first else one for one in lessons], 0.05, unheard
    )
    same = {photo_id for photo_id, call in after.calls.items() if call == before.calls[photo_id]}
    assert first <= same and len(same) < len(lessons) / 2


def test_specimens_that_have_since_become_one_family_across_folds_are_not_held_out(workspace):
    added = [add(workspace, seed, split="train") for seed in range(3)]
    held = HeldOut(
        folds={one.specimen_id: fold for fold, one in enumerate(added)},
        calls={one.id: Call(verdict="abnormal", score=0.9) for one in added},
    )
    for seed in (0, 1):
        add(workspace, seed, group="batch")
    assert list(gate.held_out_calls(held, [specimen_of(workspace, one) for one in added])) == [added[2].specimen_id]
