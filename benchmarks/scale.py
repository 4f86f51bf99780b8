"""Every page, command and Python call, on a small, a middling and a year's workspace: `python -m benchmarks.scale`.

Cold is the first time after the app has started, and its worker and rig are ready. Warm is the median of the next
three. A page is timed from the click that opens it until its script has ended and any deck has painted its first photo.
"""

import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import click
from playwright.sync_api import Page, sync_playwright

import labeltool as api
from benchmarks import year
from benchmarks.reviewing import step_through
from benchmarks.simulated import cartridges, wait_until_idle, warm_app
from benchmarks.timing import cpu_name, seconds
from labeltool.store import versions
from labeltool.store.workspace import Workspace
from labeltool.ui.menu import MENU
from labeltool.workflow import background, local_rig, retrain
from tests.browser.driving import NOT_RUNNING, READY
from tests.serving import eventually, labeltool, launch_chromium

WARM_RUNS = 3
DECKS = {"Label": READY, "Review": READY, "Capture": ".deck button.primary:enabled"}
VIEWS = {
    "Train": {
        "Checks": "text=look just like training",
        "Learning curve": "text=Are more labels helping",
        "Versions": "text=Model card",
    },
    "Review": {"All": READY, "Agreement": "text=second person reads blind"},
}
"""With what shows that each has come."""
Timings = Iterator[tuple[str, str]]


def cold_and_warm(once: Callable[[], float]) -> str:
    return f"{once():.2f} / {median(once() for _ in range(WARM_RUNS)):.2f}"


def time_pages(page: Page, workspace: Workspace) -> Timings:
    def visit(title: str, view: str | None = None) -> float:
        _open(page, "Records" if title == "Start" else "Start")
        if view:
            _open(page, title)
        wait_until_idle(workspace)
        return seconds(_choose, page, view, VIEWS[title][view]) if view else _open(page, title)

    for entry in MENU.values():
        yield entry.title, cold_and_warm(partial(visit, entry.title))
        for view in VIEWS.get(entry.title, ()):
            yield f"{entry.title}: {view}", cold_and_warm(partial(visit, entry.title, view))
    _open(page, "Label")
    yield "Key to next photo, ms", f"{1000 * median(step_through(page, 'u', overlays=0, keys=12)):.0f}"
    job = retrain.start(workspace, "convnet3-4")
    yield "The same, during a retrain", f"{1000 * median(step_through(page, 'u', overlays=0, keys=12)):.0f}"
    background.cancel(workspace, job)


def time_commands(workspace: Workspace, scratch: Path) -> Timings:
    photo, lab = scratch / "photo.jpg", api.open(workspace.folder)
    photo.write_bytes(cartridges(range(1000, 1001))[0].jpeg)
    commands: dict[str, list[object]] = {
        "import": [photo],
        "predict": [photo],
        "explain": [photo, "--out", scratch / "why.png"],
        "queue": [],
        "export": [scratch / "labels.csv"],
        "card": [],
        "push": ["--override", "--reason", "Benchmark"],
        "doctor": [],
    }
    for name, arguments in commands.items():
        run = partial(labeltool, "-w", workspace.folder, name, *arguments)
        yield f"`{name}`", cold_and_warm(partial(seconds, run))
    calls: dict[str, Callable[[], object]] = {
        "open": lambda: api.open(workspace.folder),
        "add_photos": lambda: lab.add_photos(photo),
        "label": lambda: lab.label(photo, "normal"),
        "predict": lambda: lab.predict(photo),
        "explain": lambda: lab.explain(photo, scratch / "why.png"),
        "queue": lab.queue,
        "labels": lab.labels,
    }
    for name, call in calls.items():
        yield f"`{name}()`", cold_and_warm(partial(seconds, call))
    yield "`verify`", f"{seconds(labeltool, '-w', workspace.folder, 'verify'):.1f}"
    yield "`train()`", f"{seconds(lab.train):.1f}"
    yield "`train`", f"{seconds(labeltool, '-w', workspace.folder, 'train'):.1f}"
    yield "`rollback`", f"{seconds(labeltool, '-w', workspace.folder, 'rollback'):.2f}"


def _open(page: Page, title: str) -> float:
    in_group = any(entry.group for entry in MENU.values() if entry.title == title)
    if in_group:
        page.get_by_role("button", name=re.compile("^More")).click()
    link = page.get_by_test_id("stTopNavDropdownLink" if in_group else "stTopNavLink").filter(has_text=title)
    link.hover()
    start = time.perf_counter()
    link.dispatch_event("click")
    heading = f"h3:has-text('{title}')" if title != "Start" else "text=Go to Review"
    for selector in (heading, NOT_RUNNING, DECKS.get(title, "body")):
        _wait_for(page, selector)
    return time.perf_counter() - start


def _choose(page: Page, view: str, sign: str) -> None:
    page.get_by_role("radio", name=view, exact=True).dispatch_event("click")
    page.wait_for_timeout(50)
    for selector in (sign, NOT_RUNNING, sign):
        _wait_for(page, selector)


def _wait_for(page: Page, selector: str) -> None:
    """A locator's own wait would soon look only every half second."""
    eventually(page.locator(selector).count, every_s=0.01)


@click.command()
@click.argument("sizes", type=int, nargs=-1)
@click.option("--keep", type=Path, help="A folder for the workspaces, which saves making them next time.")
@click.option("--only", type=click.Choice(["pages", "commands"]))
def main(sizes: tuple[int, ...], keep: Path | None, only: str | None) -> None:
    sizes, table = sizes or (1000, 10_000, 100_000), defaultdict(list)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, sync_playwright() as playwright:
        for size in sizes:
            folder = (keep or Path(scratch)) / str(size)
            workspace = Workspace(folder) if Workspace.exists(folder) else year.build(folder, size)
            with warm_app(workspace) as app, launch_chromium(playwright) as browser:
                if not versions.newest(workspace):
                    retrain.retrain(workspace)
                eventually(partial(local_rig.status, workspace))
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                page.set_default_timeout(300_000)
                page.goto(app.url)
                timings = {"pages": time_pages(page, workspace), "commands": time_commands(workspace, Path(scratch))}
                for name, taken in (one for kind, some in timings.items() if only in (None, kind) for one in some):
                    table[name].append(taken)
                    click.echo(f"{size}: {name}: {taken}", err=True)
    print("| Seconds, cold / warm |", " | ".join(f"{size:,}" for size in sizes), "|\n|---|" + "---|" * len(sizes))
    print("\n".join(f"| {name} | {' | '.join(taken)} |" for name, taken in table.items()), f"\nCPU: {cpu_name()}")


if __name__ == "__main__":
    main()
