import io
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from labeltool.errors import BadPhotoError
from labeltool.store import arrivals, photos, specimens
from labeltool.store.arrivals import Filing
from labeltool.workflow.create import create_workspace
from tests.specimens import add, say, specimen_of, tiny_png, verdict_of


def test_about_one_in_five_is_a_test_specimen_whatever_the_order_of_arrival(workspace, tmp_path):
    other = create_workspace(tmp_path / "other", "crops")
    here = {seed: specimen_of(workspace, add(workspace, seed)).split for seed in range(200)}
    there = {seed: specimen_of(other, add(other, seed)).split for seed in reversed(range(200))}
    assert here == there
    assert 25 <= list(here.values()).count("test") <= 55


def test_the_side_is_fixed_on_arrival(workspace):
    add(workspace, 1, split="train"), add(workspace, 2, split="test")
    assert specimen_of(workspace, add(workspace, 1, split="test")).split == "train"
    assert specimen_of(workspace, add(workspace, 2, split="train")).split == "test"


def test_a_link_that_joins_both_sides_takes_the_test_members_out(workspace):
    tested = [add(workspace, seed, group="A", split="test") for seed in (1, 2)]
    add(workspace, 3, split="train")
    add(workspace, 3, group="a")
    assert [specimen_of(workspace, photo).split for photo in tested] == ["train", "train"]


@pytest.mark.parametrize("side", ["train", "test"])
def test_a_copy_in_another_format_joins_its_originals_side(workspace, side):
    add(workspace, 1, split=side)
    copy = io.BytesIO()
    Image.open(io.BytesIO(tiny_png(1))).save(copy, "BMP")
    photo, is_new = arrivals.add_photo(workspace, photos.keep_original(workspace, copy.getvalue()), Filing("1.bmp"))
    assert is_new
    assert specimen_of(workspace, photo).split == side


def test_photos_that_are_later_given_one_specimen_share_its_label(workspace):
    first, second = add(workspace, 1), add(workspace, 2)
    say(workspace, second, "abnormal")
    add(workspace, 1, specimen="S1"), add(workspace, 2, specimen="S1")
    assert verdict_of(workspace, first) == "abnormal"
    assert len(specimens.every(workspace)) == 1


def test_a_photo_never_moves_to_another_specimen_or_under_another_label(workspace):
    say(workspace, add(workspace, 1, specimen="S1"), "normal")
    with pytest.raises(BadPhotoError, match="already filed under specimen S1"):
        add(workspace, 1, specimen="S2")
    say(workspace, add(workspace, 2), "abnormal")
    with pytest.raises(BadPhotoError, match="different labels"):
        add(workspace, 2, specimen="S1")


arrival = st.tuples(
    st.integers(0, 7), *(st.sampled_from([None, *names]) for names in ("XYZ", "ABC", ["train", "test"]))
)


@given(st.lists(arrival, max_size=14))
def test_no_group_is_ever_on_both_sides_and_nothing_joins_the_test_set_late(tmp_path_factory, arriving):
    workspace = create_workspace(tmp_path_factory.mktemp("workspace"), "crops")
    members, trained_on = defaultdict(set), set()
    for seed, specimen, group, split in arriving:
        try:
            members[group].add(add(workspace, seed, specimen=specimen, group=group, split=split).id)
        except BadPhotoError:
            continue
        sides = {photo.id: one.split for one in specimens.every(workspace) for photo in one.photos}
        assert all(sides[photo] == "train" for photo in trained_on)
        assert all(len({sides[photo] for photo in ids}) <= 1 for name, ids in members.items() if name)
        trained_on = {photo for photo, side in sides.items() if side == "train"}
