"""Stepping through Review with both overlays, against labelling: `python -m benchmarks.reviewing [screw]`.

Both are on the demo, in one Chromium, at one pace. The page's own clock runs from the key to the first frame that has
the next photo and, in Review, both its overlays.
"""

import random
import tempfile
from pathlib import Path

import click
import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.labelling import PAUSE_S, WARM_UP
from benchmarks.simulated import wait_until_idle, warm_app
from benchmarks.timing import Row, print_table
from labeltool.workflow import retrain
from labeltool.workflow.demo_making import open_demo
from labeltool.workflow.trust import review
from tests.browser.driving import showing
from tests.serving import launch_chromium

KEYS = 35
STOPWATCH = """(deck, overlays) => {
  const times = (window.times = []);
  let before = deck.dataset.photo; // The deck hears a key first, and has moved on by the time this does.
  addEventListener("keydown", ({ timeStamp }) => {
    const look = () => {
      const drawn = deck.querySelectorAll(".pane[data-drawn=true]").length >= overlays;
      if (!deck.dataset.photo || deck.dataset.photo === before || !drawn) return requestAnimationFrame(look);
      times.push(performance.now() - timeStamp);
      before = deck.dataset.photo;
    };
    requestAnimationFrame(look);
  }, true);
}"""


def step_through(page: Page, key: str, overlays: int, keys: int = KEYS) -> list[float]:
    showing(page)
    page.wait_for_timeout(2000)
    page.locator(".deck").evaluate(STOPWATCH, overlays)
    for number in range(WARM_UP + keys):
        page.wait_for_timeout(1000 * random.uniform(*PAUSE_S))
        page.keyboard.press(key)
        page.wait_for_function("(number) => times.length > number", arg=number, polling=50)
    return [time / 1000 for time in page.evaluate("times")[WARM_UP:]]


@click.command()
@click.argument("profile", default="cartridge")
def main(profile: str) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, sync_playwright() as playwright:
        workspace = open_demo(Path(scratch, "demo"), profile)
        with warm_app(workspace) as app:
            review.bring_up_to_date(workspace, retrain.retrain(workspace))
            wait_until_idle(workspace)
            page = launch_chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
            page.goto(f"{app.url}/review")
            page.get_by_role("radio", name="All", exact=True).click()
            page.wait_for_timeout(1000)
            reviewing = step_through(page, "Enter", overlays=2)
            page.goto(f"{app.url}/label")
            labelling = step_through(page, "a", overlays=0)
    rows = [
        Row(name, float(np.percentile(reviewing, share)), float(np.percentile(labelling, share)))
        for name, share in (("median", 50), ("p95", 95))
    ]
    print_table(f"Key to next photo in Review, with both overlays: {KEYS} of {profile}", "Label", rows)


if __name__ == "__main__":
    main()
