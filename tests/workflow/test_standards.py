"""Standards, values and the blank in a draft, and trying a folder under it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeltool.errors import BadPhotoError, LabeltoolError, NotAllowedError
from labeltool.profiles import rgb_of
from labeltool.records import Actor, Role, Verdict
from labeltool.store import lots, profile_history
from labeltool.store.bundle import digest_of
from labeltool.store.workspace import Setup
from labeltool.vision.decode import decode, encode_png
from labeltool.vision.prepare import TILE, Preparer
from labeltool.vision.swatches import PATCH, Spot
from labeltool.workflow import background, drafting, renaming, rows, set_up, standards, trying
from labeltool.workflow.create import create_to_set_up, create_workspace
from labeltool.workflow.draft import BLANK, PAD
from labeltool.workflow.exchange.importing import import_photos
from labeltool.workflow.exchange.sources import Source
from labeltool.workflow.outcome import Outcome
from labeltool.workflow.trust import sample
from tests.charts import strip_photo

SIZE = (960, 720)
SG, PH = "pad 0", "pad 1"
COLOURS = st.binary(min_size=3, max_size=3).map(lambda rgb: f"#{rgb.hex()}")


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    monkeypatch.setattr(background, "get_ready", lambda workspace: None)


@pytest.fixture
def lab(tmp_path):
    return create_workspace(tmp_path / "lab", "cartridge")


@pytest.fixture
def bare(tmp_path, lab):
    """One pad is boxed, and there is no chart."""
    workspace = create_to_set_up(tmp_path / "bare", "cartridge")
    boxes = [Spot.over(lab.profile.pads[0].box, SIZE, id=SG, tool=PAD)]
    boxes += [Spot.over(box, SIZE, id=str(box), tool=PATCH) for box in lab.profile.patches]
    reference = drafting.keep_photo(workspace, lab.reference)
    return Outcome(
        workspace, drafting.current(workspace).but(reference=reference, boxes=tuple(boxes), names={SG: "SG"})
    )


def start(workspace):
    return Outcome(workspace, drafting.current(workspace))


def but(outcome, **changes):
    return Outcome(outcome.workspace, outcome.draft.but(**changes))


def with_standard(outcome, photo, levels, title="strip.jpg"):
    draft, name = standards.add(outcome, photo, title)
    for pad, text in levels.items():
        draft = standards.say_level(Outcome(outcome.workspace, draft), name, pad, text)
    return Outcome(outcome.workspace, draft)


def as_the_rig_sees(workspace, photo, pad=0):
    pixels = Preparer(workspace.profile, workspace.reference).prepare(photo).pixels
    return np.median(pixels[:TILE, TILE * pad : TILE * (pad + 1)], axis=(0, 1))


def with_blank(outcome):
    """The last patch's place stands in for it."""
    *boxes, last = outcome.draft.boxes
    return but(outcome, boxes=(*boxes, last.model_copy(update={"tool": BLANK})))


@given(st.dictionaries(st.integers(-50, 50), COLOURS, min_size=2, max_size=8), st.integers(0, 8), st.booleans())
def test_numbered_levels_fall_in_order_whichever_way_the_row_runs(colours, printed, falling):
    wet = {str(number): colour for number, colour in list(colours.items())[printed:]}
    row = {str(number): colours[number] for number in sorted(list(colours)[:printed], reverse=falling)}
    made = rows.corrected(row, wet, rows.number_in)
    assert made == row | wet
    assert list(map(int, made)) == sorted(colours, reverse=falling and len(row) > 1)


def test_a_level_with_no_number_goes_where_its_colour_fits_or_else_in_the_order_given():
    greys = {"100": "#808080", "300": "#404040", "trace": "#b0b0b0", "neg": "#e0e0e0"}
    assert list(rows.corrected({}, greys, rows.number_in)) == ["neg", "trace", "100", "300"]
    printed = {name: greys[name] for name in ("neg", "trace", "300")}
    assert list(rows.corrected(printed, {"100": greys["100"]}, rows.number_in)) == ["neg", "trace", "100", "300"]
    assert list(rows.corrected({}, {"-": "#808080", "+": "#404040", "++": "#909090"}, rows.number_in)) == [
        "-",
        "+",
        "++",
    ]


def test_standards_build_a_row_with_no_chart(bare, lab):
    photos = {"1.030": strip_photo(1, SG="1.030"), "1,000": strip_photo(2, SG="1.000"), "1.015": strip_photo(3)}
    for name, photo in photos.items():
        bare = with_standard(bare, photo, {SG: name})
    with pytest.raises(LabeltoolError, match="No level of SG is marked as normal"):
        set_up.save_draft(bare.workspace, bare)
    set_up.save_draft(bare.workspace, but(bare, normal={list(bare.rows[SG])[1]: True}))
    levels = bare.workspace.profile.pads[0].levels
    assert [(one.name, one.value, one.normal) for one in levels] == [
        ("1,000", 1, False),
        ("1.015", 1.015, True),
        ("1.030", 1.03, False),
    ]
    for level in levels:
        np.testing.assert_allclose(level.rgb, as_the_rig_sees(bare.workspace, photos[level.name]), atol=0.5)


def test_one_photo_corrects_two_rows_and_can_be_taken_back(lab):
    photo = strip_photo(0, lot_shift=1, SG="1.025", pH="3")
    outcome = with_standard(start(lab), photo, {SG: "1,025", PH: " 3.0"})
    changed = [
        (at, new.name, new.rgb)
        for at, pads in enumerate(zip(lab.profile.pads, outcome.setup.profile.pads, strict=True))
        for old, new in zip(*(pad.levels for pad in pads), strict=True)
        if old != new
    ]
    assert [(at, name) for at, name, _ in changed] == [(0, "1.025"), (1, "3")]
    for at, _, rgb in changed:
        np.testing.assert_allclose(rgb, as_the_rig_sees(lab, photo, at), atol=0.5)
    assert with_standard(outcome, photo, {SG: "", PH: ""}).setup == lab.setup
    assert Outcome(lab, standards.remove(outcome.draft, digest_of(photo))).setup == lab.setup


def test_a_standard_is_no_evidence_for_the_gate(lab):
    used, other = strip_photo(1, SG="1.015"), strip_photo(2, SG="1.015")
    set_up.save_draft(lab, with_standard(start(lab), used, {SG: "1.015"}))
    import_photos(lab, [Source("used.jpg", used), Source("other.jpg", other)], known=Verdict.NORMAL)
    assert [case.specimen_id for case in sample.fair_sample(lab)] == [2]


def test_photos_of_one_level_are_combined_and_a_stray_one_is_pointed_out(lab):
    outcome = start(lab)
    for seed, level in enumerate(["1.005", "1.005", "1.030"]):
        outcome = with_standard(outcome, strip_photo(seed, SG=level), {SG: "1.005"}, f"{seed}.jpg")
    np.testing.assert_allclose(rgb_of(outcome.rows[SG]["pad 0/1"]), lab.profile.pads[0].levels[1].rgb, atol=10)
    with pytest.raises(LabeltoolError, match=r"0\.jpg and 2\.jpg are both given as SG 1\.005"):
        set_up.save_draft(lab, outcome)


def test_a_standard_that_looks_like_a_far_level_is_pointed_out(lab):
    photo = strip_photo(0, lot_shift=1, SG="1.030")
    assert standards.doubts(with_standard(start(lab), photo, {SG: "1.030"})) == []
    (doubt,) = standards.doubts(with_standard(start(lab), photo, {SG: "1.005"}))
    assert "given as SG 1.005, but looks far more like 1.030" in doubt


def test_a_photo_that_fails_a_check_is_no_standard(lab):
    with pytest.raises(BadPhotoError, match="too dark"):
        standards.add(start(lab), encode_png(decode(lab.reference) // 8), "dark.png")
    with pytest.raises(BadPhotoError):
        standards.add(start(lab), b"no photo", "notes.txt")
    with pytest.raises(NotAllowedError):
        standards.add(Outcome(lab.acting_as(Actor("Ann", Role.REVIEWER)), start(lab).draft), lab.reference, "a.jpg")


def test_a_standard_that_a_new_box_spoils_is_not_dropped_in_silence(lab):
    outcome = with_standard(start(lab), encode_png(decode(lab.reference)[:, :850]), {SG: "1.015"})
    beyond = Spot.over((900, 300, 30, 30), SIZE, id="far", tool=PATCH)
    with pytest.raises(LabeltoolError, match=r"strip\.jpg no longer passes: A colour patch is out of view"):
        set_up.save_draft(lab, but(outcome, boxes=(*outcome.draft.boxes, beyond)))


def test_a_tinted_sample_and_a_lot_with_its_own_chart_are_pointed_out(lab):
    outcome, tinted = with_blank(start(lab)), decode(lab.reference).copy()
    x, y, width, height = lab.profile.patches[-1]
    for title, colour in (("clear.png", (235, 235, 235)), ("red.png", (220, 60, 90))):
        tinted[y : y + height, x : x + width] = colour
        outcome = with_standard(outcome, encode_png(tinted), {SG: "1.015"}, title)
    lots.add(lab, "L7", None, {pad.name: tuple(one.colour for one in pad.levels) for pad in lab.profile.pads})
    tint, lot = renaming.consequences(lab, outcome)
    assert "coloured sample in red.png," in tint
    assert "close L7" in lot


def test_a_value_follows_the_name_until_one_is_typed(lab):
    draft = drafting.current(lab)
    names = draft.names | {"pad 0/0": "0,999", "pad 0/1": "low", "pad 0/2": "mid"}
    set_up.save_draft(lab, but(start(lab), names=names, values={"pad 0/2": "1,0151", "pad 0/3": "1.024"}))
    assert [level.value for level in lab.profile.pads[0].levels] == [0.999, None, 1.0151, 1.024, 1.03]
    assert start(lab).setup == lab.setup
    with pytest.raises(LabeltoolError, match="SG mid, 'nan', is not a number"):
        set_up.save_draft(lab, but(start(lab), values={"pad 0/2": "nan"}))


def test_values_out_of_order_are_pointed_out(lab):
    (warning,) = renaming.consequences(lab, but(start(lab), values={"pad 0/2": "1015"}))
    assert "The values of SG are not in order" in warning


def test_a_profile_saved_with_no_values_is_not_changed_by_opening_it(lab):
    pads = [pad.model_dump(exclude={"levels": {"__all__": {"value"}}}) for pad in lab.profile.pads]
    set_up.change_profile(lab, Setup(drafting.revised(lab.profile, pads=pads), lab.reference), "no values")
    assert start(lab).setup == lab.setup


def test_a_saved_level_can_be_removed(lab):
    set_up.save_draft(lab, but(start(lab), dropped=frozenset({"pad 0/2"})))
    assert [level.name for level in lab.profile.pads[0].levels] == ["1.000", "1.005", "1.025", "1.030"]


def test_the_blank_is_saved_comes_back_in_the_next_draft_and_can_go_again(lab):
    box = lab.profile.patches[-1]
    set_up.save_draft(lab, with_blank(start(lab)))
    again = start(lab)
    assert (lab.profile.blank, again.setup) == (box, lab.setup)
    on_a_pad = again.draft.boxes[0].model_copy(update={"id": "b", "tool": BLANK})
    with pytest.raises(LabeltoolError, match="The blank lies on pad SG"):
        set_up.save_draft(lab, but(again, boxes=(*again.draft.boxes[:-1], on_a_pad)))
    set_up.save_draft(lab, but(again, boxes=again.draft.boxes[:-1]))
    history = [change.detail for change in profile_history.changes(lab, 2)]
    assert (lab.profile.blank, history) == (None, ["Version 3: blank", "Version 2: constant patches, blank"])


def test_a_folder_is_counted_by_cause_and_a_correction_prepares_no_photo_again(lab, monkeypatch):
    x, y, width, height = lab.profile.pads[0].box
    sources = [Source("good.jpg", strip_photo(0)), Source("bad.jpg", strip_photo(1, SG="1.000")), Source("x.jpg", b"x")]
    for number in range(3):
        odd = decode(lab.reference).copy()
        odd[y - 8 : y + height + 8, x - 8 : x + width + 8] = (150 + number, 60, 170)
        sources.append(Source(f"odd {number}.png", encode_png(odd)))
    batch = trying.Batch([*sources, Source("dark.png", encode_png(decode(lab.reference) // 8))])
    groups = trying.grouped(batch.read(lab, lab.setup), set())
    assert [(group.title, group.photos, bool(group.remedy)) for group in groups] == [
        (trying.OFF_CHART, [3, 4, 5], True),
        (trying.NOT_A_PHOTO, [2], True),
        ("Too dark", [6], True),
        (trying.NORMAL, [0], False),
        (trying.ABNORMAL, [1], False),
    ]
    setup, used = with_standard(start(lab), sources[3].read(), {SG: "1.000"}).setup, {digest_of(sources[3].read())}
    monkeypatch.setattr(Preparer, "prepare", lambda *_: pytest.fail("A photo was prepared again."))
    after = {group.title: group.photos for group in trying.grouped(batch.read(lab, setup), used)}
    assert after[trying.STANDARD] == [3]
    assert {4, 5} <= set(after[trying.ABNORMAL])
    assert [source.name for source in batch.sources if source not in batch.apart_from(used)] == ["odd 0.png"]


def test_a_moved_box_has_the_photos_prepared_again(bare):
    batch = trying.Batch([Source("a.jpg", strip_photo(0))])
    assert batch.read(bare.workspace, bare.setup)[0].outcome == trying.USABLE
    moved = but(bare, boxes=(Spot.over((636, 264, 46, 46), SIZE, id=SG, tool=PAD), *bare.draft.boxes[1:]))
    seen = batch.read(bare.workspace, moved.setup)[0].seen
    assert np.array_equal(seen.pixels, set_up.try_on(bare.workspace, moved.setup, strip_photo(0)).seen.pixels)


def test_a_huge_folder_is_sampled_evenly_and_an_empty_one_is_refused():
    batch = trying.Batch([Source(str(number), b"") for number in range(3 * trying.MOST_TRIED)])
    assert batch.sample == batch.sources[::3]
    with pytest.raises(LabeltoolError, match="no photos there"):
        trying.Batch([])
