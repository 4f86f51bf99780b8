"""Start to a usable page, and idle memory, against Label Studio: `python -m benchmarks.starting VENV`.

Each has been started before, and holds the same photos. The clock runs from starting the program until Chromium shows
its first page: labeltool's Start page, and Label Studio's form to sign in.
"""

import compileall
import tempfile
import time
from pathlib import Path
from statistics import median

import click
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks import label_studio
from benchmarks.simulated import cartridges, wait_until_ready, workspace_of
from benchmarks.timing import Row, print_table, seconds
from labeltool.resources import PACKAGE
from tests.serving import App, labeltool, launch_chromium

RUNS = 7


def time_ours(page: Page, folder: Path) -> tuple[float, App]:
    start, app = time.perf_counter(), App.serving(folder)
    app.start()
    page.goto(app.url)
    _wait_for(page, "a[href$=review][data-testid=stPageLink-NavLink]")
    return time.perf_counter() - start, app


def time_theirs(page: Page, program: Path, home: Path) -> tuple[float, int]:
    start = time.perf_counter()
    with label_studio.running(program, home) as studio:
        page.goto(f"{studio.url}/user/login/")
        _wait_for(page, "input[name=email]")
        return time.perf_counter() - start, psutil.Process(studio.pid).memory_info().rss


def _wait_for(page: Page, selector: str) -> None:
    """At every frame. A locator would look only after 20, 50, 100 and then 500 ms."""
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector)


@click.command()
@click.argument("venv", type=Path)
def main(venv: Path) -> None:
    compileall.compile_dir(PACKAGE, quiet=1)  # As installing it does, and did for Label Studio.
    program, photos, ours, theirs = venv.resolve() / "bin" / "label-studio", cartridges(range(50)), [], []
    with (
        workspace_of(unlabelled=photos) as workspace,
        tempfile.TemporaryDirectory() as home,
        sync_playwright() as playwright,
    ):
        page = launch_chromium(playwright).new_page()
        tools = page.context.new_cdp_session(page)  # Not `page.route`, which would hold up every request.
        tools.send("Network.enable")
        tools.send("Network.setBlockedURLs", {"urls": [f"*{label_studio.PHONES_HOME}*"]})
        with label_studio.running(program, Path(home)) as studio:
            studio.add_project({f"photo{number}": photo.jpeg for number, photo in enumerate(photos)})
        for _ in range(RUNS + 1):
            taken, app = time_ours(page, workspace.folder)
            wait_until_ready(workspace)
            sizes = [process.memory_info().rss / 2**20 for process in (app.process, *app.process.children())]
            app.__exit__()
            ours.append(taken)
            theirs.append(time_theirs(page, program, Path(home)))
    row = Row(f"median of {RUNS}", median(ours[1:]), median(taken for taken, _ in theirs[1:]), faster=2)
    print_table("Start to a usable page", "Label Studio", [row])
    print(f"Idle: the app {sizes[0]:.0f} MiB, its worker {sum(sizes[1:]):.0f} MiB")
    print(f"Idle: Label Studio {theirs[-1][1] / 2**20:.0f} MiB")
    print(f"labeltool --help: {median(seconds(labeltool, '--help') for _ in range(5)):.2f} s")


if __name__ == "__main__":
    main()
