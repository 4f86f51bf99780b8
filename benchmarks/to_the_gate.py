"""Labels to a passed gate on real parts, and whether each pass was true: `python -m benchmarks.to_the_gate`.

A run starts from an empty workspace and does what `labeltool next` says, through the commands, on default rules.
`scrap` has known good and bad parts at hand. `mixed` has only a folder of 150 unlabelled photos, and labels what
`labeltool queue` gives. A fifth of each set's groups is never imported. The version that passes is then tried on every
abnormal photo of the groups that the run did not touch. Set $LABELTOOL_DATA.
"""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
import psutil
from click.testing import CliRunner

from benchmarks.parts import Parts, load
from labeltool import cli
from labeltool.records import Verdict
from labeltool.store.rules import Rules
from labeltool.store.workspace import Workspace
from labeltool.workflow import predict
from labeltool.workflow.preparing import prepared

PROFILES = {"mvtec-screw": "screw", "mvtec-bottle": "surface", "kolektor": "surface", "bsdata": "surface"}
SETS = {"scrap": list(PROFILES), "mixed": ["mvtec-screw", "mvtec-bottle", "bsdata"]}
FOLDER = 150
WHEN_BLOCKED = 8
"""Labels that are added before asking again: of each verdict that the remedy names, or from the queue."""
MOST_LABELS = 150
WORDS = {"abnormal": "bad", "normal": "good"}


class Outcome(NamedTuple):
    labels: float
    """Infinite if it never passed."""
    missed: int = 0
    untouched: int = 0


@dataclass
class Run:
    folder: Path
    pool: pd.DataFrame
    """The photos at hand, in random order."""
    labelled: list[int] = field(default_factory=list)

    def command(self, *arguments: object) -> str:
        done = CliRunner().invoke(cli.main, ["-w", str(self.folder), *map(str, arguments)], catch_exceptions=False)
        if done.exit_code:
            raise click.ClickException(done.output)
        return done.stdout

    def bring(self, rows: pd.DataFrame, columns: Sequence[str]) -> None:
        rows.filter(columns).to_csv(table := self.folder / "table.csv", index=False)
        self.command("import", "--labels", table)

    def label(self, rows: pd.DataFrame) -> None:
        self.bring(rows, ["file", "label", "group"])
        self.labelled += list(rows.index)

    def from_the_bins(self, step: str) -> pd.DataFrame:
        left = self.pool.drop(self.labelled)
        return pd.concat([left[left.label == label].head(asked_for(step, word)) for label, word in WORDS.items()])

    def from_the_queue(self, step: str) -> pd.DataFrame:
        """As many as would do if all were of the verdict that is lacking, so that none is given in vain."""
        count = max(2, *(asked_for(step, word) for word in WORDS.values()))
        files = pd.read_csv(io.StringIO(self.command("queue", "--count", count))).file
        return self.pool.loc[[self.pool.index[self.pool.file == file][0] for file in files]]


def asked_for(step: str, word: str) -> int:
    if step.startswith("Blocked"):
        return WHEN_BLOCKED if re.search(rf"[Ll]abel more (good and )?{word}", step) else 0
    found = re.search(rf"(\d+) (more )?{word} part", step)
    return int(found[1]) if found else 0


def follow_the_guide(run: Run, way: str) -> str | None:
    """The version that passed, unless the photos ran out first."""
    if way == "mixed":
        run.bring(run.pool.assign(label=""), ["file", "label", "group"])
    while not (step := run.command("next")).startswith("You can stop"):
        rows = run.from_the_queue(step) if way == "mixed" else run.from_the_bins(step)
        if rows.empty or len(run.labelled) >= MOST_LABELS:
            return None
        run.label(rows)
    (trained,) = pd.read_csv(io.StringIO(run.command("train"))).itertuples()
    if trained.gate != "passed":
        raise click.ClickException(f"The guide said to stop, but the gate says {trained.gate}.")
    return str(trained.version)


def measure(parts: Parts, way: str, seed: int, folder: Path) -> Outcome:
    rng, table = np.random.default_rng(seed), parts.table
    table = table.assign(file=[str((parts.folder / file).resolve()) for file in table.file])
    groups = table.get("group", table.file)
    reserved = rng.permutation(groups.unique())[: round(groups.nunique() / 5)]
    pool = table[~groups.isin(reserved)].sample(frac=1, random_state=rng)
    run = Run(folder, pool.head(FOLDER) if way == "mixed" else pool)
    run.command("init", folder, "--profile", PROFILES[parts.folder.name])
    first = parts.lessons[min(parts.lessons)].photo  # A set's photos may differ a little in shape.
    Workspace(folder).take_aspect(first.width, first.height)
    for kept in parts.classroom.workspace.cache.glob("*-*"):  # It saves looking at the same photos in every run.
        shutil.copytree(kept, folder / "cache" / kept.name, copy_function=os.link)
    try:
        version = follow_the_guide(run, way)
    finally:
        for worker in psutil.Process().children():
            worker.kill()
    if version is None:
        return Outcome(np.inf)
    touched = groups[run.pool.index if way == "mixed" else run.labelled]
    rows = table.index[~groups.isin(touched) & (table.label == "abnormal")]
    return Outcome(len(run.labelled), _missed(parts, Workspace(folder), version, rows), len(rows))


def _missed(parts: Parts, workspace: Workspace, version: str, rows: Sequence[int]) -> int:
    """By the version's own graph, as `labeltool predict` would read them, from the features already at hand."""
    classifier, whole = predict.classifier_for(workspace, version), parts.classroom.workspace
    lessons = [parts.lessons[row] for row in rows if row in parts.lessons]
    said = [classifier.judge(prepared(whole, one.photo), one.example.pixels).verdict for one in lessons]
    return said.count(Verdict.NORMAL)


def report(name: str, way: str, outcomes: Sequence[Outcome]) -> Iterator[str]:
    passes = [one for one in outcomes if one.untouched]
    untrue = sum(one.missed > Rules().most_missed * one.untouched for one in passes)
    yield f"{name}, {way}: median {np.median([one.labels for one in outcomes]):g} labels"
    yield f"  Labels by seed: {' '.join(f'{one.labels:g}' for one in outcomes)}"
    yield f"  Missed, of untouched abnormals: {' '.join(f'{one.missed}/{one.untouched}' for one in passes)}"
    yield f"  Passes over the limit: {untrue} of {len(passes)}"


@click.command(help=__doc__)
@click.option("--set", "names", type=click.Choice(list(PROFILES)), multiple=True, default=list(PROFILES))
@click.option("--way", "ways", type=click.Choice(list(SETS)), multiple=True, default=list(SETS))
@click.option("--seeds", type=click.IntRange(min=1), default=10, show_default=True)
@click.option("--first-seed", type=click.IntRange(min=0), default=10, help="Those before 10 helped to choose the band.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Where to keep each set's features.")
def main(names: Sequence[str], ways: Sequence[str], seeds: int, first_seed: int, keep: Path | None) -> None:
    if not (data := os.environ.get("LABELTOOL_DATA")):
        raise click.ClickException(f"Set LABELTOOL_DATA to the folder that holds {' and '.join(names)}.")
    with tempfile.TemporaryDirectory(dir=keep, ignore_cleanup_errors=True) as scratch:
        for name in names:
            parts = load(Path(data, name), (keep or Path(scratch)) / name, PROFILES[name])
            for way in (way for way in ways if name in SETS[way]):
                chosen = range(first_seed, first_seed + seeds)
                outcomes = [measure(parts, way, seed, Path(scratch, f"{name}-{way}-{seed}")) for seed in chosen]
                click.echo("\n".join(report(name, way, outcomes)))


if __name__ == "__main__":
    main()
