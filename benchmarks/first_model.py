"""From an empty folder to a pushed model, in Chromium, on default rules: `python -m benchmarks.first_model`.

It does what the guide says, by mouse and keys. A person is allowed a second to read each photo, and all other time
counts as waiting for the app. Set $LABELTOOL_DATA.
"""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click
import pandas as pd
from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.smcr_ph import NORMAL_PH
from benchmarks.strip_setup import set_up_smcr_ph
from benchmarks.to_the_gate import FOLDER, asked_for
from labeltool.store import evidence, photos, pushes, queue
from labeltool.store.workspace import Workspace
from tests.browser.driving import READY, all_saved, go, showing
from tests.serving import App, eventually, launch_chromium

LOOK_S = 1.0
WAIT_MS = 180_000
GUIDE = ".st-key-guide-line .stMarkdown"
COUNT = "for (const kind of ['mousedown', 'keydown']) addEventListener(kind, () => noteInput(kind), true)"


@dataclass
class Person:
    page: Page
    folder: Path
    inputs: list[str] = field(default_factory=list)
    labels: int = 0
    looked_s: float = 0

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.folder / "lab")

    def gather(self, files: Sequence[Path]) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for file in files:
            shutil.copy(file, folder)
        return folder

    def add(self, files: Sequence[Path], button: str, known: str | None = None) -> None:
        with self.page.expect_file_chooser() as choosing:
            self.page.get_by_role("button", name="Upload directories").click()
        choosing.value.set_files(self.gather(files))
        expect(self.page.get_by_text(f"{len(files)} photos chosen")).to_be_visible()
        if known:
            self.page.get_by_text(known).click()
            expect(self.page.get_by_role("radio", name=known)).to_be_checked()
            self.labels += len(files)
        self.page.get_by_role("button", name=button).click()
        expect(self.page.get_by_text(f"Added {len(files)} photos")).to_be_visible()

    def step(self) -> str:
        """The guide's, once it has one."""
        expect(self.page.locator(GUIDE)).not_to_contain_text("Checking")
        return self.page.locator(GUIDE).inner_text().split(" ", 1)[1]

    def label_until_told_to_stop(self, keys_for: Callable[[str], list[str]]) -> None:
        go(self.page, "Label")
        workspace = self.workspace
        while evidence.count_unlabelled(workspace) and "You can stop" not in self.page.locator(GUIDE).inner_text():
            photo = photos.get(workspace, showing(self.page))
            self.page.wait_for_timeout(1000 * LOOK_S)
            for key in keys_for(Path(photo.name).name):
                self.page.keyboard.press(key, delay=self._typing(key))
            expect(self.page.locator(f'{READY}[data-photo="{photo.id}"]')).to_have_count(0)
            all_saved(self.page)
            self.labels, self.looked_s = self.labels + 1, self.looked_s + LOOK_S

    def _typing(self, key: str) -> float:
        """The milliseconds that a key is held. A number that came faster would be taken for a scanner's."""
        held_s = 0.15 if key in "0123456789." else 0
        self.looked_s += held_s
        return 1000 * held_s

    def retrain_and_push(self) -> None:
        go(self.page, "Train")
        self.page.get_by_role("button", name="Retrain").click()
        self.page.get_by_role("button", name=re.compile("Push v1 to the rig$")).click()
        expect(self.page.get_by_text("The rig runs v1.")).to_be_visible()


def _screws(data: Path, seed: int) -> pd.DataFrame:
    table = pd.read_csv(data / "mvtec-screw" / "labels.csv").sample(frac=1, random_state=seed)
    return table.assign(file=[data / "mvtec-screw" / file for file in table.file])


def screws_from_bins(person: Person, data: Path, seed: int) -> None:
    table = _screws(data, seed)
    person.page.get_by_text("One screw each").click()
    person.add(
        list(table.file[first := table.index[table.label == "abnormal"][:22]]), "Make the workspace", "All known bad"
    )
    _bring_what_is_asked(person, table.drop(first))


def screws_mixed(person: Person, data: Path, seed: int) -> None:
    table = _screws(data, seed)
    person.page.get_by_text("One screw each").click()
    person.add(list(table.file[:FOLDER]), "Make the workspace")
    keys = {file.name: [label[0]] for file, label in zip(table.file, table.label, strict=True)}
    person.label_until_told_to_stop(keys.__getitem__)
    if not person.step().startswith("You can stop"):
        _bring_what_is_asked(person, table[FOLDER:])


def _bring_what_is_asked(person: Person, left: pd.DataFrame) -> None:
    go(person.page, "Photos")
    while not (step := person.step()).startswith("You can stop"):
        for label, word in (("abnormal", "bad"), ("normal", "good")):
            if len(rows := left[left.label == label].head(asked_for(step, word))):
                person.add(list(rows.file), "Add photos", f"All known {word}")
                left = left.drop(rows.index)
        expect(person.page.locator(GUIDE)).not_to_contain_text(step)


def strips(person: Person, data: Path, seed: int) -> None:
    """The photos that served as standards are not labelled. Each of the others gets the meter's pH and a verdict."""
    standards = set_up_smcr_ph(person.page, data)
    table = pd.read_csv(data / "smcr-ph" / "labels.csv")
    keys = {
        Path(file).name: ["Tab", *f"{ph:.2f}", "n" if NORMAL_PH[0] <= ph <= NORMAL_PH[1] else "a"]
        for file, ph in zip(table.file, table.ph, strict=True)
    }
    person.page.get_by_role("link", name="Add a folder of photos").click()
    person.add([path for file in table.file if (path := data / "smcr-ph" / file) not in standards], "Add photos")
    person.label_until_told_to_stop(keys.__getitem__)
    if not (step := person.step()).startswith("You can stop"):
        raise click.ClickException(f"The photos ran out. The guide says: {step}")


def seconds_to_a_ranked_queue(person: Person, data: Path, seed: int) -> float:
    """From the end of an import of 500 parts, in a new workspace."""
    files = sorted((data / "bsdata" / "images").iterdir())[500 * (seed % 2) :][:500]
    person.page.get_by_text("Other parts or surfaces").click()
    person.add(files, "Make the workspace")
    start, workspace = time.monotonic(), person.workspace
    eventually(lambda: queue.is_ranked(workspace))
    return time.monotonic() - start


WAYS = {"screws from bins": screws_from_bins, "screws, mixed": screws_mixed, "smcr-ph": strips}


def measure(way: str, data: Path, seed: int, folder: Path) -> str:
    expect.set_options(timeout=WAIT_MS)
    with App.serving(folder / "lab") as app, sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
        person = Person(page, folder)
        page.set_default_timeout(WAIT_MS)
        page.expose_function("noteInput", lambda kind: person.inputs.append(kind))
        page.add_init_script(COUNT)
        start = time.monotonic()
        page.goto(app.url)
        if way not in WAYS:
            return f"500 parts: a ranked queue {seconds_to_a_ranked_queue(person, data, seed):.1f} s after the import"
        WAYS[way](person, data, seed)
        person.retrain_and_push()
        waited_s = time.monotonic() - start - person.looked_s
        (pushed,) = pushes.every(person.workspace)
    clicks, keys = (person.inputs.count(kind) for kind in ("mousedown", "keydown"))
    return f"{way}: {person.labels} labels, {clicks} clicks, {keys} keys, {waited_s:.0f} s of waiting. {pushed.gate}"


@click.command(help=__doc__)
@click.option("--way", "ways", type=click.Choice([*WAYS, "queue"]), multiple=True, default=[*WAYS, "queue"])
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Which photos are at hand.")
def main(ways: Sequence[str], seed: int) -> None:
    if not (data := os.environ.get("LABELTOOL_DATA")):
        raise click.ClickException("Set LABELTOOL_DATA to the folder that holds the photo sets.")
    for way in ways:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            click.echo(measure(way, Path(data).resolve(), seed, Path(scratch)))


if __name__ == "__main__":
    main()
