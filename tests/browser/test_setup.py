"""From an empty folder to a first reading, with the mouse and keyboard alone."""

import csv
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.ckd_dipstick import read_swatches
from labeltool.rig import simulator
from labeltool.rig.simulator.specimens import profile as simulated_profile
from labeltool.rig.simulator.specimens import specimen_at
from labeltool.store.workspace import Workspace
from labeltool.vision.colour import to_lab
from labeltool.vision.decode import decode, encode_jpeg, encode_png
from tests.browser.driving import READY, settled
from tests.charts import printed_chart, strip_photo
from tests.serving import App, labeltool, rows_of

MARKER = ".marker[data-ready=true]"


def on_screen(page, size, x, y):
    sheet = page.locator(f"{MARKER} .sheet").bounding_box()
    return sheet["x"] + x * sheet["width"] / size[0], sheet["y"] + y * sheet["height"] / size[1]


def drag(page, size, box):
    x, y, width, height = box
    page.mouse.move(*on_screen(page, size, x, y))
    page.mouse.down()
    page.mouse.move(*on_screen(page, size, x + width, y + height), steps=2)
    page.mouse.up()


def click(page, size, box):
    x, y, width, height = box
    page.mouse.click(*on_screen(page, size, x + width / 2, y + height / 2))


def use_tool(page, name):
    page.locator(MARKER).get_by_role("radio", name=name).click()


def press(page, name):
    page.get_by_role("button", name=name).click()


def open_step(page, name):
    page.get_by_test_id("stButtonGroup").get_by_text(name).click()


def choose_file(page, path, label="Choose a photo file"):
    with page.expect_file_chooser() as choosing:
        page.get_by_role("region", name=label).locator("button").click()
    choosing.value.set_files(path)


def box_pads_and_patches(page, size, pads, patches):
    for box in pads.values():
        drag(page, size, box)
    use_tool(page, "Constant patches")
    for box in patches:
        drag(page, size, box)
    settled(page)
    for number, name in enumerate(pads, 1):
        page.get_by_role("textbox", name=f"Pad {number}", exact=True).click()
        page.keyboard.type(name)
        page.keyboard.press("Enter")
        settled(page)


def name_levels(page, chart):
    """`chart` has each pad's levels, with whether they are normal. After the first click, only keys are used."""
    page.get_by_role("textbox", name=f"{next(iter(chart))} level 1").click()
    expect(page.get_by_role("checkbox")).to_have_count(sum(map(len, chart.values())))
    for levels in chart.values():
        for name, normal in levels.items():
            page.keyboard.type(name)
            for key in ["Tab", *["Space"] * normal, "Tab"]:
                page.keyboard.press(key)


def expect_reading(page, verdict, levels):
    expect(page.get_by_test_id("stAlert").filter(has_text=verdict)).to_be_visible()
    for pad, level in levels.items():
        expect(page.get_by_role("row").filter(has_text=pad).get_by_role("cell", name=level, exact=True)).to_be_visible()


def save(page, number):
    press(page, "Save the profile")
    expect(page.get_by_text(f"Saved as version {number}")).to_be_visible()


def read_table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def pad_boxes(folder, photo):
    rows = [row for row in read_table(folder / "patches.csv") if row["kind"] == "pad" and photo in row["file"]]
    return {row["analyte"]: tuple(int(row[part]) for part in "xywh") for row in rows}


def nearest_swatch(folder, photo, pad):
    """The set has no results. This is what the photo's own chart says, at the boxes that came with the set."""
    rgb = decode((folder / "images" / f"{photo}.jpg").read_bytes())
    boxes = [pad_boxes(folder, photo)[pad], *(one.box for one in read_swatches(folder, photo) if one.row == pad)]
    own, *row = (to_lab(np.median(rgb[y + 10 : y + h - 10, x + 10 : x + w - 10], axis=(0, 1))) for x, y, w, h in boxes)
    return int(np.linalg.norm(np.array(row) - own, axis=1).argmin())


def test_from_an_empty_folder_to_a_correct_reading_of_a_real_dipstick(page, real_photos, tmp_path):
    folder, normal = (
        real_photos / "ckd-dipstick",
        {"glucose": {"neg"}, "ph": {"5", "6", "6.5", "7", "8"}, "protein": {"neg"}},
    )
    printed = read_table(folder / "chart.csv")
    chart = {pad: {r["value"]: r["value"] in normal[pad] for r in printed if r["analyte"] == pad} for pad in normal}
    reference, other = (folder / "images" / f"{name}.jpg" for name in ("dip_016", "dip_022"))
    size, swatches = decode(reference.read_bytes()).shape[1::-1], read_swatches(folder, reference.stem)
    expected = {pad: list(chart[pad])[nearest_swatch(folder, other.stem, pad)] for pad in chart}
    with App.serving(tmp_path / "lab") as app:
        page.goto(app.url)
        press(page, "Box the pads")
        expect(page.get_by_text("Photograph one cartridge")).to_be_visible()
        choose_file(page, reference)
        expect(page.get_by_role("img", name="The photo")).to_be_visible()
        press(page, "Next")
        pads = {pad: pad_boxes(folder, reference.stem)[pad] for pad in chart}
        box_pads_and_patches(page, size, pads, [one.box for one in swatches if one.row in ("ketones", "sg")])
        press(page, "Next")
        press(page, "The chart is in the cartridge's photo")
        for pad in chart:
            use_tool(page, pad)
            for swatch in swatches:
                if swatch.row == pad:
                    click(page, size, swatch.box)
        press(page, "Next")
        name_levels(page, chart)
        open_step(page, "Try")
        expect(page.get_by_text("Try another cartridge")).to_be_visible()
        choose_file(page, other, "Choose photo files")
        expect_reading(page, "✓ Normal", expected)
        press(page, "Next")
        save(page, 2)
    (row,) = rows_of(labeltool("-w", tmp_path / "lab", "predict", other).stdout)
    assert {name: row[name] for name in ["verdict", *chart]} == {"verdict": "normal"} | expected


def test_a_rig_photographs_the_cartridge_and_a_separate_chart_and_mistakes_lose_nothing(page, tmp_path):
    true, camera = simulated_profile(), tmp_path / "camera"
    pads, (white, *_) = {pad.name: pad for pad in true.pads if pad.name in ("SG", "OX")}, true.patches
    reference = simulator.cartridge.reference_photo()
    chart, swatches = printed_chart(reference, white, pads.values(), light=(0.9, 0.82, 0.7))
    diluted = simulator.photograph(specimen_at({"SG": "1.000"}), np.random.default_rng(3), lot_shift=0)
    camera.mkdir()
    for number, photo in enumerate([reference, chart, diluted]):
        (camera / f"{number}.png").write_bytes(encode_png(photo))
    size = reference.shape[1::-1]
    with App.serving(tmp_path / "lab") as app:
        page.goto(app.url)
        press(page, "Box the pads")
        open_step(page, "Camera and port")
        page.get_by_text("Folder of photos").click()
        page.get_by_label("Folder on this computer").fill(str(camera))
        page.keyboard.press("Enter")
        press(page, "Use this camera")
        expect(page.get_by_role("img", name="The photo")).to_be_visible()
        open_step(page, "Cartridge")
        press(page, "Take a photo with the rig")
        expect(page.get_by_text("Go on with Next")).to_be_visible()
        press(page, "Next")

        box_pads_and_patches(page, size, {"SG": pads["SG"].box, "OX": (700, 380, 30, 30)}, true.patches)
        x, y, width, height = pads["OX"].box
        drag(page, size, (710, 390, x - 700, y - 380))
        drag(page, size, (x + 31, y + 31, width - 30, height - 30))  # By its corner.
        page.keyboard.press("Delete")
        expect(page.get_by_role("textbox")).to_have_count(1)
        page.keyboard.press("Control+z")
        expect(page.get_by_role("textbox", name="Pad 2")).to_have_value("OX")
        press(page, "Next")

        expect(page.get_by_text("Photograph the chart")).to_be_visible()
        press(page, "Take a photo with the rig")
        for name in pads:
            use_tool(page, name)
            first, second, *rest = swatches[name]
            for box in [first, *rest, second]:  # The one that was missed takes its place.
                click(page, size, box)
        expect(page.get_by_text("click that patch in it")).to_be_visible()
        use_tool(page, "Constant patch")
        click(page, size, swatches["patch"][0])
        press(page, "Next")
        name_levels(page, {name: {level.name: level.normal for level in pad.levels} for name, pad in pads.items()})
        open_step(page, "Try")
        expect(page.get_by_text("Try another cartridge")).to_be_visible()

        page.reload()
        press(page, "Take a photo with the rig")
        expect_reading(page, "Abnormal screen (presumptive)", {"SG": "1.000"})
        press(page, "Next")
        page.get_by_label("From (seconds)").press_sequentially("12,5")
        page.get_by_label("Until (seconds)").fill("1,200")
        page.keyboard.press("Enter")
        expect(page.get_by_text("'1,200' will not do")).to_be_visible()
        expect(page.get_by_role("button", name="Save the profile")).to_have_count(0)
        page.get_by_label("Until (seconds)").fill("300")
        page.keyboard.press("Enter")
        save(page, 2)
        open_step(page, "Versions")
        expect(
            page.get_by_text("Version 2: reference photo, pads and chart, constant patches, read window")
        ).to_be_visible()

    saved = Workspace(tmp_path / "lab").profile
    assert (saved.read_window.low, saved.read_window.high) == (12.5, 300)
    np.testing.assert_allclose(saved.patches, true.patches, atol=2)
    for made, pad in zip(saved.pads, pads.values(), strict=True):
        np.testing.assert_allclose(made.box, pad.box, atol=2)
        assert [(level.name, level.normal) for level in made.levels] == [(one.name, one.normal) for one in pad.levels]
        np.testing.assert_allclose([level.rgb for level in made.levels], [level.rgb for level in pad.levels], atol=5)


def test_strips_with_no_chart_are_set_up_from_standards_and_a_tried_folder_leads_on_to_labelling(page, tmp_path):
    true, reference = simulated_profile(), simulator.cartridge.reference_photo()
    sg, size = true.pads[0], reference.shape[1::-1]
    names = [level.name for level in sg.levels]
    (tmp_path / "reference.png").write_bytes(encode_png(reference))
    (folder := tmp_path / "strips").mkdir()
    for number, name in enumerate([*names, names[2]]):
        (folder / f"{number}.jpg").write_bytes(strip_photo(number, SG=name))
    (folder / "dark.png").write_bytes(encode_png(reference // 8))
    with App.serving(tmp_path / "lab") as app:
        page.goto(app.url)
        press(page, "Box the pads")
        choose_file(page, tmp_path / "reference.png")
        expect(page.get_by_text("Go on with Next")).to_be_visible()
        press(page, "Next")
        box_pads_and_patches(page, size, {"SG": sg.box}, true.patches[:4])
        use_tool(page, "Blank")
        drag(page, size, true.patches[4])
        settled(page)
        open_step(page, "Standards")
        choose_file(page, [folder / name for name in ("0.jpg", "2.jpg", "4.jpg", "dark.png")], "Choose photo files")
        expect(page.get_by_text("dark.png is not used.")).to_be_visible()
        page.get_by_role("textbox", name="SG of standard 1").click()
        for name in (names[0], names[2].replace(".", ","), "high"):
            page.keyboard.type(name)
            page.keyboard.press("Tab")
        expect(page.get_by_role("checkbox")).to_have_count(3)
        page.get_by_test_id("stCheckbox").get_by_text(names[2].replace(".", ",")).click()
        open_step(page, "Levels")
        page.get_by_text("Edit values").click()
        page.get_by_role("textbox", name="SG value 3").fill(names[4])
        open_step(page, "Try")

        page.get_by_text("A folder's path").click()
        page.get_by_label("Folder on this computer").fill(str(folder))
        press(page, "Try this folder")
        expect(page.get_by_role("button", name="Used as a standard: 3")).to_be_visible()
        press(page, "Too dark: 1")
        expect(page.get_by_text("strips/dark.png")).to_be_visible()
        page.get_by_role("button", name=re.compile("^Normal: ")).click()
        page.get_by_role("combobox", name="is really").click()
        page.get_by_role("option", name=names[2].replace(".", ",")).click()
        press(page, "Correct it")
        expect(page.get_by_role("button", name="Used as a standard: 4")).to_be_visible()
        press(page, "Take that back")
        expect(page.get_by_role("button", name="Used as a standard: 3")).to_be_visible()
        press(page, "Next")
        save(page, 2)
        press(page, f"Add the {len(names) - 1} photos that you tried")
        expect(page.locator(READY)).to_be_visible()
    saved = Workspace(tmp_path / "lab").profile
    np.testing.assert_allclose(saved.blank, true.patches[4], atol=2)
    made = saved.pads[0].levels
    assert [(one.value, one.normal) for one in made] == [(float(names[at]), at == 2) for at in (0, 2, 4)]
    np.testing.assert_allclose([one.rgb for one in made], [sg.levels[at].rgb for at in (0, 2, 4)], atol=15)


def test_a_region_keeps_a_second_screw_out_of_view(page, tmp_path):
    rng = np.random.default_rng(0)
    photo = simulator.photograph_screw(simulator.draw_screw(rng, faults=False), rng)[0]
    height, width = photo.shape[:2]
    (tmp_path / "two.jpg").write_bytes(encode_jpeg(np.hstack([photo, photo])))
    with App.serving(tmp_path / "lab") as app:
        page.goto(app.url)
        page.get_by_text("One screw each").click()
        press(page, "I have no photos yet")
        expect(page.get_by_text("around the place where parts lie")).to_be_visible()
        choose_file(page, tmp_path / "two.jpg")
        expect(page.get_by_text("more than one part")).to_be_visible()
        drag(page, (2 * width, height), (5, 5, width - 10, height - 10))
        expect(page.get_by_text("What the model sees")).to_be_visible()
        press(page, "Save the region")
        expect(page.get_by_text("Saved as version 2")).to_be_visible()
    assert Workspace(tmp_path / "lab").profile.region == pytest.approx((0, 0, 0.5, 1), abs=0.02)
