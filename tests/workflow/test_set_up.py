import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeltool.errors import LabeltoolError, NotAllowedError
from labeltool.profiles import Profile
from labeltool.records import Actor, Role
from labeltool.rig.simulator import photograph
from labeltool.rig.simulator.specimens import specimen_at
from labeltool.store import profile_history, versions
from labeltool.store.workspace import Setup, Workspace
from labeltool.vision.decode import decode, encode_png
from labeltool.vision.swatches import PATCH, ChartPhoto, Clicks, Spot
from labeltool.workflow import background, drafting, renaming, set_up
from labeltool.workflow.create import create_to_set_up, create_workspace
from labeltool.workflow.outcome import Outcome
from tests.charts import printed_chart
from tests.specimens import add, say, specimen_of

SIZE = (960, 720)
WARM = (0.9, 0.82, 0.7)


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    monkeypatch.setattr(background, "get_ready", lambda workspace: None)


@pytest.fixture
def lab(tmp_path):
    return create_workspace(tmp_path / "lab", "cartridge")


@pytest.fixture
def labelled(lab):
    photo = add(lab, 1, split="train")
    say(lab, photo, "abnormal", levels={"SG": "1.000", "OX": lab.profile.pads[2].levels[0].name})
    return photo


def renamed(workspace, names):
    """`names` are the new ones by the old."""
    draft = drafting.current(workspace)
    return Outcome(workspace, draft.but(names={key: names.get(name, name) for key, name in draft.names.items()}))


def clicks_on(boxes, tool):
    centres = [((x + width / 2) / SIZE[0], (y + height / 2) / SIZE[1]) for x, y, width, height in boxes]
    return tuple(Spot(id=f"{tool} {at}", tool=tool, area=centre * 2) for at, centre in enumerate(centres))


def chart_of(lab, rgb):
    return ChartPhoto(encode_png(rgb), lab.reference, tuple(pad.box for pad in lab.profile.pads), lab.profile.patches)


def as_rgb(colours):
    return [list(bytes.fromhex(colour[1:])) for colour in colours]


@given(st.tuples(*[st.integers(0, 3000)] * 2, *[st.integers(1, 3000)] * 2), st.tuples(*[st.integers(0, 999)] * 2))
def test_a_box_comes_back_from_the_screen_to_the_pixel(box, room):
    size = box[0] + box[2] + room[0], box[1] + box[3] + room[1]
    assert Spot.over(box, size, id="a", tool="pad").box(size) == box


def test_an_untouched_draft_is_the_profile_and_is_not_saved(lab):
    draft = drafting.current(lab)
    assert Outcome(lab, draft).setup == lab.setup
    assert not drafting.has_changes(lab, draft)
    with pytest.raises(LabeltoolError, match="Nothing has changed"):
        set_up.save_draft(lab, Outcome(lab, draft))


def test_a_draft_outlasts_a_restart_and_keeps_a_change_made_meanwhile(lab):
    drafting.keep(lab, drafting.current(lab).but(name="Cup", window=(None, 300)))
    set_up.change_profile(lab, Setup(drafting.revised(lab.profile, excluded=[(0, 0, 0.1, 1)]), lab.reference), "area")
    again = Workspace(lab.folder)
    assert set_up.save_draft(again, Outcome(again, drafting.current(again))) == 3
    assert (lab.profile.name, lab.profile.read_window.high, lab.profile.excluded) == ("Cup", 300, ((0, 0, 0.1, 1),))
    assert lab.setup_numbered(1).profile.read_window is None
    assert profile_history.changes(lab, 1)[0].detail == "Version 3: name, read window"


def test_only_an_administrator_changes_the_set_up(lab):
    outcome, reviewer = renamed(lab, {"SG": "Gravity"}), lab.acting_as(Actor("Ann", Role.REVIEWER))
    for deed in (lambda: set_up.save_draft(reviewer, outcome), lambda: drafting.discard(reviewer)):
        with pytest.raises(NotAllowedError):
            deed()
    assert lab.profile_number == 1


@pytest.mark.parametrize(
    ("names", "message"),
    [({"SG": "ph"}, "Two pads are named"), ({"1.005": " "}, "A level of SG has no name"), ({"SG": "label"}, "column")],
)
def test_a_bad_name_is_refused_in_plain_words(lab, names, message):
    with pytest.raises(LabeltoolError, match=message):
        set_up.save_draft(lab, renamed(lab, names))


def test_a_pad_box_on_another_is_refused(lab):
    draft = drafting.current(lab)
    boxes = (draft.boxes[0].model_copy(update={"area": draft.boxes[1].area}), *draft.boxes[1:])
    with pytest.raises(LabeltoolError, match="Pads SG and pH lie on one another"):
        set_up.save_draft(lab, Outcome(lab, draft.but(boxes=boxes)))


def test_a_new_reference_photo_cannot_keep_colours_from_the_old_light(lab):
    darker = encode_png((decode(lab.reference) * 0.8).astype(np.uint8))
    draft = drafting.current(lab).but(reference=drafting.keep_photo(lab, darker))
    with pytest.raises(LabeltoolError, match="SG needs at least two swatches"):
        set_up.save_draft(lab, Outcome(lab, draft))


def test_a_plain_photo_is_called_a_poor_reference_at_once(lab):
    assert "too plain" in set_up.reference_problem(encode_png(np.full((300, 400, 3), 180, np.uint8)))
    assert set_up.reference_problem(lab.reference) is None


def test_a_row_clicked_again_keeps_its_names_and_takes_the_reference_light_from_one_patch(lab):
    sg = lab.profile.pads[0]
    chart, boxes = printed_chart(decode(lab.reference), lab.profile.patches[1], [sg], light=WARM)
    draft = drafting.current(lab).with_chart(drafting.keep_photo(lab, encode_png(chart)))
    clicks = Clicks(spots=clicks_on(boxes["SG"], "pad 0") + clicks_on(boxes["patch"], PATCH), which_patch=1)
    made = Outcome(lab, draft.but(clicks=clicks)).setup.profile.pads[0]
    assert [(one.name, one.normal, one.value) for one in made.levels] == [
        (x.name, x.normal, x.value) for x in sg.levels
    ]
    np.testing.assert_allclose([one.rgb for one in made.levels], [one.rgb for one in sg.levels], atol=3)
    with pytest.raises(LabeltoolError, match="Check which patch"):
        set_up.save_draft(lab, Outcome(lab, draft.but(clicks=clicks.model_copy(update={"which_patch": 10}))))


def test_a_row_clicked_from_the_wrong_end_is_pointed_out(lab):
    chart, boxes = printed_chart(decode(lab.reference), lab.profile.patches[0], lab.profile.pads[:1], light=WARM)
    draft = drafting.current(lab).with_chart(drafting.keep_photo(lab, encode_png(chart)))

    def warnings_for(row):
        clicks = Clicks(spots=clicks_on(row, "pad 0") + clicks_on(boxes["patch"], PATCH))
        return renaming.consequences(lab, Outcome(lab, draft.but(clicks=clicks)))

    assert warnings_for(boxes["SG"]) == []
    assert "The colours of SG have changed places" in warnings_for(boxes["SG"][::-1])[0]


def test_a_cartridge_beside_the_chart_tells_the_light_with_no_click(lab):
    sg, scene = lab.profile.pads[0], decode(lab.reference).copy()
    boxes = [(150 + 100 * at, 660, 70, 50) for at in range(len(sg.levels))]
    for (x, y, width, height), level in zip(boxes, sg.levels, strict=True):
        scene[y : y + height, x : x + width] = level.rgb
    chart = chart_of(lab, np.rint(scene * WARM).astype(np.uint8))
    assert chart.patches_found == len(lab.profile.patches)
    seen = as_rgb(chart.colours(Clicks(spots=clicks_on(boxes, "SG")), "SG"))
    np.testing.assert_allclose(seen, [level.rgb for level in sg.levels], atol=3)


@pytest.mark.parametrize("names", [{"1.000": "1.005", "1.005": "1.000"}, {"OX": "GL", "GL": "OX"}])
def test_a_name_that_labels_use_cannot_pass_to_another_level(lab, labelled, names):
    with pytest.raises(LabeltoolError, match="would change their meaning"):
        set_up.save_draft(lab, renamed(lab, names))


def test_names_can_be_swapped_while_no_label_uses_them(lab):
    assert set_up.save_draft(lab, renamed(lab, {"OX": "GL", "GL": "OX"})) == 2


def test_a_rename_is_saved_only_once_accepted_and_labels_keep_their_words(lab, labelled):
    before, outcome = specimen_of(lab, labelled).label, renamed(lab, {"SG": "Gravity"})
    with pytest.raises(LabeltoolError, match="1 label gives a level of SG under a name that is going"):
        set_up.save_draft(lab, outcome)
    set_up.save_draft(lab, outcome, renaming.consequences(lab, outcome))
    assert specimen_of(lab, labelled).label == before
    (warning,) = renaming.consequences(lab, renamed(lab, {"Gravity": "SG"}))
    assert "They will count for that level" in warning


def test_measured_values_are_not_orphaned_or_passed_to_another_pad_by_a_rename(lab):
    say(lab, add(lab, 1, split="train"), "abnormal", measured={"SG": 1.0})
    (warning,) = renaming.consequences(lab, renamed(lab, {"SG": "Gravity"}))
    assert "1 label gives a measured value of SG" in warning
    with pytest.raises(LabeltoolError, match="measured values of SG for another pad"):
        set_up.save_draft(lab, renamed(lab, {"SG": "pH", "pH": "SG"}))


def test_a_moved_limit_and_a_removed_pad_are_pointed_out(lab, labelled):
    draft = drafting.current(lab)
    draft = draft.but(normal=draft.normal | {"pad 0/0": True}, boxes=tuple(b for b in draft.boxes if b.id != "pad 1"))
    (warning,) = renaming.consequences(lab, Outcome(lab, draft))
    assert "SG 1.000 becomes normal, pH is removed" in warning


def test_the_subject_can_change_only_while_there_are_no_photos(tmp_path):
    workspace = create_to_set_up(tmp_path / "lab", "cartridge")
    set_up.start_afresh(workspace, "screw")
    assert workspace.profile.align
    add(workspace, 1)
    with pytest.raises(LabeltoolError, match="already has photos"):
        set_up.start_afresh(workspace, "cartridge")


def test_a_region_gives_an_unaligned_part_its_shape(tmp_path):
    workspace = create_to_set_up(tmp_path / "lab", "surface")
    set_up.save_region(workspace, (0, 0, 0.5, 0.25), encode_png(np.zeros((200, 300, 3), np.uint8)))
    assert workspace.profile.aspect == 3


def test_a_trained_version_keeps_its_profile_and_only_a_change_of_view_needs_a_retrain(trained):
    set_up.save_draft(trained, Outcome(trained, drafting.current(trained).but(window=(60, 300))))
    assert set_up.outdated_version(trained) is None
    outcome = renamed(trained, {"SG": "Gravity"})
    photo = encode_png(photograph(specimen_at({"SG": "1.000"}), np.random.default_rng(0), lot_shift=0))
    tried = set_up.try_on(trained, outcome.setup, photo).reading.pads[0]
    assert (tried.name, tried.level, trained.profile.pads[0].name) == ("Gravity", "1.000", "SG")
    set_up.save_draft(trained, outcome)
    assert set_up.outdated_version(trained) == "v1"
    assert versions.bundle(trained, "v1").manifest.profile.pads[0].name == "SG"


def test_the_profiles_in_the_manual_are_valid():
    manual = (Path(__file__).parents[2] / "docs" / "setup.md").read_text("utf-8")
    examples = [tomllib.loads(example) for example in re.findall(r"```toml(.*?)```", manual, re.DOTALL)]
    assert [Profile.model_validate(example).kind for example in examples] == ["cartridge", "part"]
