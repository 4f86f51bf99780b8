"""Take the docs' pictures, of the demo. Run `python -m docs.screenshots`."""

import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

from tests.browser.driving import go, press, push, retrain, showing
from tests.serving import LABELTOOL, App, launch_chromium

IMAGES = Path(__file__).with_name("images")
WORKER_SETTLES_MS, LINE_RUNS_MS = 8000, 60_000


def save(page: Page, name: str) -> None:
    path = IMAGES / f"{name}.png"
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)
    page.screenshot(path=path)
    Image.open(path).save(path, optimize=True)


def skip_to(page: Page, text: str) -> None:
    while showing(page) and text not in " ".join(page.locator(".states").inner_text().split()):
        press(page, "s")


def tour_cartridges(page: Page) -> None:
    expect(page.get_by_text("You can stop labelling")).to_be_visible()
    save(page, "start")
    go(page, "Train")
    retrain(page, "v1")
    expect(page.get_by_text("v1 passes")).to_be_visible()
    save(page, "train")
    page.wait_for_timeout(WORKER_SETTLES_MS)
    go(page, "Label")
    skip_to(page, "presumptive)")
    save(page, "label")
    go(page, "Review")
    skip_to(page, "were new ▲")
    expect(page.locator(".pane[data-drawn=true]")).to_have_count(2)
    save(page, "review")


def tour_screws(page: Page) -> None:
    go(page, "Train")
    retrain(page, "v1")
    expect(page.get_by_text("v1 passes")).to_be_visible()
    push(page, "v1")
    go(page, "Rig")
    page.get_by_role("button", name="Start the line").click()
    page.wait_for_timeout(LINE_RUNS_MS)
    save(page, "rig")
    go(page, "Label")
    page.get_by_role("radio", name="Grid").click()
    expect(page.locator(".cell:visible")).to_have_count(12)
    showing(page)
    save(page, "grid")


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        for profile, tour in (("cartridge", tour_cartridges), ("screw", tour_screws)):
            command = [*LABELTOOL, "demo", profile, "--port", "{port}", "--no-browser"]
            with App(command, Path(folder), {"LOGNAME": "Technician"}) as app:
                page.goto(app.url)
                tour(page)


if __name__ == "__main__":
    main()
