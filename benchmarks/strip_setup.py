"""Set up the `smcr-ph` strips in the browser, by mouse and keys, as a technician would."""

import re
from pathlib import Path

import pandas as pd
from playwright.sync_api import Page, expect

from benchmarks.smcr_ph import NORMAL_PH, PAD
from labeltool.vision.decode import examine

REFERENCE = "images/blue_01.jpg"
"""A dyed strip, since only those show the blank."""
MARKER = ".marker[data-ready=true]"
AT_REST = "[data-test-script-state=notRunning]"
WAIT_MS = 90_000


def set_up_smcr_ph(page: Page, data: Path) -> list[Path]:
    """From the first-run screen to a saved profile. `data` holds `smcr-ph`. Return the photos used as standards."""
    folder = data / "smcr-ph"
    _press(page, "Box the pads")
    _choose(page, "Choose a photo file", [folder / REFERENCE])
    _see(page, "Go on with Next")
    _press(page, "Next")
    _box(page, folder)
    _press(page, "Next")
    _see(page, "No printed chart?")
    _press(page, "Next")
    standards = _give_standards(page, folder)
    page.get_by_test_id("stButtonGroup").get_by_text("Save").click()
    _see(page, f"Levels: {len(standards)}")
    _press(page, "Save the profile")
    _see(page, "The profile is saved")
    return standards


def _box(page: Page, folder: Path) -> None:
    """The boxes are those that came with the set."""
    boxes = pd.read_csv(folder / "patches.csv").query("file == @REFERENCE").set_index("kind")
    size = examine((folder / REFERENCE).read_bytes())
    for tool, kinds in (("", ["pad"]), ("Constant patches", ["black_ref", "white_ref"]), ("Blank", ["catcher_white"])):
        if tool:
            page.locator(MARKER).get_by_role("radio", name=tool).click()
        for x, y, width, height in boxes.loc[kinds, ["x", "y", "w", "h"]].to_numpy():
            _drag(page, (x / size.width, y / size.height), ((x + width) / size.width, (y + height) / size.height))
    page.get_by_role("textbox", name="Pad 1").click()
    page.keyboard.type(PAD)
    page.keyboard.press("Enter")
    expect(page.locator(MARKER).get_by_text(PAD, exact=True)).to_be_visible(timeout=WAIT_MS)


def _give_standards(page: Page, folder: Path) -> list[Path]:
    """The first photo of each clear buffer, named by what the meter gave."""
    clear = pd.read_csv(folder / "labels.csv").query("solution == 'clear'").drop_duplicates("ph").sort_values("file")
    photos = [folder / file for file in clear.file]
    _choose(page, "Choose photo files", photos)
    expect(page.get_by_placeholder("Level")).to_have_count(len(photos), timeout=WAIT_MS)
    page.get_by_placeholder("Level").first.click()
    for ph in clear.ph:
        page.keyboard.type(f"{ph:g}")
        page.keyboard.press("Tab")
    expect(page.get_by_role("checkbox")).to_have_count(len(photos), timeout=WAIT_MS)
    for ph in clear.ph[clear.ph.between(*NORMAL_PH)]:
        page.get_by_test_id("stCheckbox").get_by_text(f"{ph:g}", exact=True).click()
    return photos


def _drag(page: Page, start: tuple[float, float], end: tuple[float, float]) -> None:
    """Between two points, given as fractions of the photo."""
    sheet = page.locator(f"{MARKER} .sheet").bounding_box()
    assert sheet is not None
    for (across, down), button in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(sheet["x"] + across * sheet["width"], sheet["y"] + down * sheet["height"], steps=2)
        button()


def _choose(page: Page, label: str, files: list[Path]) -> None:
    with page.expect_file_chooser() as choosing:
        page.get_by_role("region", name=label).locator("button").click()
    choosing.value.set_files(files)


def _press(page: Page, name: str) -> None:
    page.get_by_role("button", name=re.compile(f"{name}$")).click()


def _see(page: Page, text: str) -> None:
    expect(page.get_by_text(text)).to_be_visible(timeout=WAIT_MS)
    expect(page.locator(AT_REST)).to_be_attached(timeout=WAIT_MS)
