"""From a label's key to the next photo drawn, against Label Studio: `python -m benchmarks.labelling VENV`.

Both tools get the same photos, verdicts and pauses, one after the other in one Chromium. The page's own clock runs
from the verdict's key to the first animation frame after the next photo is drawn on the visible canvas. Label Studio
also needs Ctrl+Enter, which follows its key with no delay. Every label must be stored on the photo that was showing.
"""

import argparse
import asyncio
import hashlib
import json
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from playwright.async_api import Browser, Page, async_playwright

from benchmarks import label_studio
from benchmarks.simulated import SIZE, Cartridge, cartridges, wait_until_idle, warm_app, workspace_of
from benchmarks.timing import Row, print_table
from labeltool.store import labels, specimens
from labeltool.store.workspace import Workspace
from labeltool.workflow import predict
from tests.serving import launch_chromium

TARGET = 20
WARM_UP = 3
SPARE_PHOTOS = 60
"""More than the deck fetches ahead, so that it is still fetching at the last key."""
PAUSE_S = (0.5, 0.6)
"""A look at the photo. It varies, so that keys fall anywhere between two frames."""
SETTLE_S = 2
CONTROL = 2
"""Its bit among the modifiers of Chromium's DevTools protocol."""


@dataclass(frozen=True)
class Tool:
    name: str
    canvas_in: str
    """A selector for what holds the visible canvas."""
    keys: Mapping[str, str]
    """By verdict."""
    needs_submit: bool = False


DECK = Tool("labeltool", ".deck .pane", {"normal": "n", "abnormal": "a"})
STUDIO = Tool("Label Studio", ".lsf-main-view", {"normal": "1", "abnormal": "2"}, needs_submit=True)


@dataclass(frozen=True)
class Sitting:
    times_s: list[float]
    typed: dict[str, list[str]]
    """The verdicts typed at each photo, by its hash."""

    def check(self, tool: Tool, stored: Mapping[str, list[str]]) -> None:
        if stored != self.typed:
            raise SystemExit(f"{tool.name} did not store each label once, on the photo that was showing.")


async def measure(program: Path, count: int) -> tuple[list[float], list[float], str]:
    """The seconds for each key, ours and Label Studio's, and what they were measured with."""
    photos = cartridges(range(WARM_UP + count + SPARE_PHOTOS))
    async with async_playwright() as playwright:
        browser = await launch_chromium(playwright)
        ours = await _time_deck(browser, photos, count)
        theirs, release = await _time_studio(browser, program, photos, count)
        return ours, theirs, f"Label Studio {release}, Chromium {browser.version}"


async def _time_deck(browser: Browser, photos: Sequence[Cartridge], count: int) -> list[float]:
    with workspace_of(unlabelled=photos) as workspace, warm_app(workspace) as app:
        predict.bundle_for(workspace, predict.choose_version(workspace))  # So that cards carry suggestions, as in use.
        wait_until_idle(workspace)
        async with await _timed_page(browser, DECK, app.url) as page:
            await page.goto(f"{app.url}/label")
            sitting = await _label(page, DECK, count)
        sitting.check(DECK, _stored(workspace))
    return sitting.times_s


async def _time_studio(
    browser: Browser, program: Path, photos: Sequence[Cartridge], count: int
) -> tuple[list[float], str]:
    with label_studio.running(program) as studio:
        project = studio.add_project({hashlib.sha256(photo.jpeg).hexdigest(): photo.jpeg for photo in photos})
        async with await _timed_page(browser, STUDIO, studio.url) as page:
            await studio.start_labelling(page, project)
            sitting = await _label(page, STUDIO, count)
        sitting.check(STUDIO, studio.labels(project))
        return sitting.times_s, studio.ask("GET", "/api/version/")["release"]


async def _timed_page(browser: Browser, tool: Tool, url: str) -> Page:
    """It has the stopwatch in it, and can reach nothing but `url`."""
    page = await browser.new_page(viewport={"width": 1440, "height": 900}, service_workers="block")
    page.set_default_timeout(60_000)
    await page.context.route(re.compile(f"^(?!{re.escape(url)}/)|{label_studio.PHONES_HOME}"), lambda r: r.abort())
    stopwatch = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    settings = {"canvasIn": tool.canvas_in, "keys": list(tool.keys.values())}
    await page.add_init_script(f"({stopwatch})({json.dumps(settings)})")
    return page


async def _label(page: Page, tool: Tool, count: int) -> Sitting:
    rng = random.Random(0)
    verdicts = rng.choices(list(tool.keys), k=WARM_UP + count)
    keyboard = await page.context.new_cdp_session(page)
    await _wait_for_photo(page, 0)
    await asyncio.sleep(SETTLE_S)
    for number, verdict in enumerate(verdicts, 1):
        await asyncio.sleep(rng.uniform(*PAUSE_S))
        # Sent all at once, since a real keyboard does not wait for the page between two keys.
        await asyncio.gather(*(keyboard.send("Input.dispatchKeyEvent", event) for event in _events(tool, verdict)))
        await _wait_for_photo(page, number)
    await asyncio.sleep(SETTLE_S)
    watch = await page.evaluate("stopwatch")
    times = [(photo["at"] - key) / 1000 for key, photo in zip(watch["pressedAt"], watch["shown"][1:], strict=True)]
    typed = {photo["hash"]: [verdict] for photo, verdict in zip(watch["shown"][:-1], verdicts, strict=True)}
    return Sitting(times[WARM_UP:], typed)


async def _wait_for_photo(page: Page, number: int) -> None:
    await page.wait_for_function("(number) => stopwatch.shown.length > number", arg=number, polling=50)


def _events(tool: Tool, verdict: str) -> list[dict[str, Any]]:
    key = tool.keys[verdict]
    events = _stroke(key, f"{'Digit' if key.isdigit() else 'Key'}{key.upper()}", ord(key.upper()), text=key)
    if tool.needs_submit:
        down, up = _stroke("Control", "ControlLeft", 17)
        events += [down | {"modifiers": CONTROL}, *_stroke("Enter", "Enter", 13, modifiers=CONTROL), up]
    return events


def _stroke(key: str, code: str, number: int, **more: Any) -> list[dict[str, Any]]:
    event = {"key": key, "code": code, "windowsVirtualKeyCode": number, **more}
    return [event | {"type": "keyDown"}, event | {"type": "keyUp"}]


def _stored(workspace: Workspace) -> dict[str, list[str]]:
    return {
        specimen.photos[0].sha256: [str(label.verdict) for label in history]
        for specimen in specimens.every(workspace)
        if (history := labels.history(workspace, specimen.id))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path, help="a virtual environment with label-studio==1.23.2")
    parser.add_argument("--keys", type=int, default=100, help="labels to time in each tool")
    options = parser.parse_args()
    program = options.venv.resolve() / "bin" / "label-studio"
    if not program.is_file():
        parser.error(f"There is no {program}. Run `pip install label-studio==1.23.2` in that environment.")
    ours, theirs, versions = asyncio.run(measure(program, options.keys))
    rows = [
        Row(name, float(np.percentile(ours, share)), float(np.percentile(theirs, share)), faster=TARGET)
        for name, share in (("median", 50), ("p95", 95))
    ]
    print_table(f"Key to next photo drawn: {options.keys} photos of {SIZE[0]} x {SIZE[1]}", STUDIO.name, rows)
    print(f"{versions}. Both stored every label on the right photo.")


if __name__ == "__main__":
    main()
