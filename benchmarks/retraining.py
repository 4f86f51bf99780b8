"""From a click on Retrain to the new candidate's comparison on screen: `python -m benchmarks.retraining`.

The app is running and its worker is idle, as in use. The clock is the page's own, and stops once the gate's ruling and
the comparison are on screen. The peer is the paper's recipe: one timed step of ConvNet3_4, times its 7,500 steps.
"""

import argparse
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks import convnet
from benchmarks.simulated import cartridges, wait_until_idle, warm_app, workspace_of
from benchmarks.timing import Row, print_table
from labeltool.store import versions
from labeltool.store.workspace import Workspace
from tests.serving import App, launch_chromium

TARGET = 400
RUNS = 3

NOTE_CLICKS = "addEventListener('click', (event) => { window.clickedAt = event.timeStamp; }, true)"
# The account is the page's last line.
MS_TO_COMPARISON = """(version) => {
  const says = (text) => [...document.querySelectorAll("p")].some((e) => e.textContent.includes(text));
  const shown = says(`${version} learned from`) && says(`${version}, on all labels that count`);
  return shown && performance.now() - clickedAt;
}"""


def measure(labelled: int) -> list[float]:
    """The seconds that each retrain takes. One photo in five is a test photo, on top of those `labelled`."""
    made = cartridges(range(labelled + labelled // 4))
    with workspace_of(train=made[:labelled], test=made[labelled:]) as workspace, warm_app(workspace) as app:
        return time_retrains(app, workspace, labelled)


def time_retrains(app: App, workspace: Workspace, labelled: int) -> list[float]:
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script(NOTE_CLICKS)
        page.goto(f"{app.url}/train")
        return [_retrain(page, workspace, labelled) for _ in range(RUNS)]


def _retrain(page: Page, workspace: Workspace, labelled: int) -> float:
    version, button = versions.next_name(workspace), page.get_by_role("button", name="Retrain")
    button.wait_for()
    wait_until_idle(workspace)
    page.wait_for_timeout(2000)  # A person reads the page first.
    button.click()
    elapsed_ms = page.wait_for_function(MS_TO_COMPARISON, arg=version, polling=20, timeout=120_000).json_value()
    learned = len(versions.bundle(workspace, version).manifest.label_ids)
    if learned != labelled:
        raise SystemExit(f"{version} learned from {learned} labels, not {labelled}, so its time does not count.")
    return float(elapsed_ms) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labelled", type=int, default=300, help="cartridges in the training split")
    labelled = parser.parse_args().labelled
    ours, step = measure(labelled), convnet.step_seconds()
    rows = [
        Row(name, time_s, step * convnet.STEPS, faster=TARGET)
        for name, time_s in (("first", ours[0]), (f"median of {RUNS}", median(ours)))
    ]
    title = f"Retrain on {labelled} labelled cartridges, against {convnet.STEPS:,} steps of {step * 1000:.0f} ms"
    print_table(title, "ConvNet3_4", rows)


if __name__ == "__main__":
    main()
