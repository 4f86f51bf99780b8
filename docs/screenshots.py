"""Take the docs' pictures, of the demo. Run `python -m docs.screenshots`."""

import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

from tests.browser.driving import go, press, retrain, showing
from tests.serving import App, launch_chromium

IMAGES = Path(__file__).with_name("images")


def save(page: Page, name: str) -> None:
    path = IMAGES / f"{name}.png"
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)
    page.screenshot(path=path)
    Image.open(path).save(path, optimize=True)


def skip_to(page: Page, text: str) -> None:
    while showing(page) and text not in " ".join(page.locator(".states").inner_text().split()):
        press(page, "s")


def tour(page: Page) -> None:
    page.get_by_test_id("stPopoverButton").click()
    page.get_by_label("Your name").fill("Technician")
    page.keyboard.press("Enter")
    go(page, "Train")
    retrain(page, "v1")
    save(page, "train")
    go(page, "Label")
    skip_to(page, "Abnormal")
    save(page, "label")
    go(page, "Review")
    skip_to(page, "v1 ▲")
    expect(page.locator(".pane[data-drawn=true]")).to_have_count(2)
    save(page, "review")


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    expect.set_options(timeout=120_000)
    with (
        tempfile.TemporaryDirectory() as folder,
        App.serving(Path(folder, "demo"), command="demo") as app,
        sync_playwright() as playwright,
    ):
        page = launch_chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
        page.goto(app.url)
        tour(page)


if __name__ == "__main__":
    main()
