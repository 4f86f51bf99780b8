from dataclasses import replace

import pytest

from labeltool.learning.lessons import Classroom
from labeltool.learning.looks import Looks
from labeltool.recipes import default_recipe
from labeltool.records import unheard
from labeltool.store import specimens
from labeltool.workflow import set_up


def look_at(looks, workspace, candidates):
    classroom = Classroom(workspace, default_recipe(workspace.profile), unheard)
    looks.learn(classroom, candidates)
    return [looks.of(photo, pixels) for one in candidates for photo, _, pixels in classroom.usable(one)]


@pytest.fixture
def candidates(trained):
    return specimens.labelled(trained, "train")[:20]


def test_a_look_is_remembered_only_while_its_photo_is_a_candidate(trained, candidates):
    looks = Looks()
    before = look_at(looks, trained, candidates)
    look_at(looks, trained, candidates[1:])
    after = look_at(looks, trained, candidates)
    assert [old is new for old, new in zip(before, after, strict=True)] == [False] + [True] * (len(before) - 1)


def test_looks_follow_a_change_of_set_up(trained, candidates):
    looks = Looks()
    look_at(looks, trained, candidates)
    fewer = trained.profile.model_copy(update={"pads": trained.profile.pads[1:]})
    set_up.change_profile(trained, replace(trained.setup, profile=fewer), "no SG")
    kept, fresh = ([look.oddness for look in look_at(one, trained, candidates[:4])] for one in (looks, Looks()))
    assert kept == fresh
