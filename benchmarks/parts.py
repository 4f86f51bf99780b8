"""How well the patch model and the queue learn real parts: `python -m benchmarks.parts`, with $LABELTOOL_DATA set.

Each set is imported into a workspace, and each fold of its `fold` column is scored by a model that learned from the
others. Errors are summed over the folds and AUROC is their mean; a score above a half is abnormal. VGG16's rows are
quoted from an earlier prototype, not run here. The defaults take hours on one core, mostly in the queue's refits.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from labeltool.learning.explain import explain
from labeltool.learning.lessons import SEED, Classroom, Lesson, chance_of_abnormal
from labeltool.learning.looks import Looks
from labeltool.learning.network import Network
from labeltool.learning.picking import pick
from labeltool.learning.ranking import judge
from labeltool.recipes import default_recipe
from labeltool.records import Method, unheard
from labeltool.store import specimens
from labeltool.store.workspace import Workspace
from labeltool.vision import overlay
from labeltool.workflow.create import create_workspace
from labeltool.workflow.exchange.importing import import_photos, open_table
from labeltool.workflow.preparing import prepared
from labeltool.workflow.queue import LABELS_A_REFRESH

Rows = NDArray[np.intp]
"""Places in a set's `labels.csv`."""

NEAR_PX = 30
FIRST_DAYS = ((20, 5), (20, 0))
"""Good and bad parts."""
KINDS = ("all", "random", "first-day", "queue", "peaks")


class Plan(NamedTuple):
    profile: str
    random: tuple[int, ...]
    queue: tuple[int, ...]
    vgg16: dict[str, tuple[int, float]]
    """Errors and AUROC, by the number of labels."""
    vgg16_peaks: float | None = None
    """Grad-CAM++'s share of peaks on the defect, for the set whose peaks are measured."""


PLANS = {
    "mvtec-screw": Plan("screw", (48, 96), (48,), {"50": (70, 0.936), "100": (46, 0.967), "all": (23, 0.992)}, 0.57),
    "bsdata": Plan("surface", (50, 100), (50, 100), {"50": (102, 0.955), "100": (80, 0.979), "all": (62, 0.990)}),
}


@dataclass(frozen=True)
class Parts:
    """A set in its workspace. A photo that fails the checks has no lesson, and counts as an error."""

    folder: Path
    table: pd.DataFrame
    classroom: Classroom
    lessons: dict[int, Lesson]

    @property
    def abnormal(self) -> NDArray[np.bool_]:
        return np.asarray(self.table.label == "abnormal")

    def folds(self) -> Iterator[tuple[int, Rows, Rows]]:
        """Each fold's number, the rows to learn from and the rows to score."""
        rows = np.array(sorted(self.lessons))
        folds = self.table.fold.to_numpy()[rows]
        return ((fold, rows[folds != fold], rows[folds == fold]) for fold in np.unique(folds))

    def lessons_at(self, rows: Rows) -> list[Lesson]:
        return [self.lessons[row] for row in rows]

    def fitted(self, rows: Rows, seed: int = SEED) -> Network:
        return self.classroom.fitted(self.lessons_at(rows), unheard, seed=seed)

    def chances(self, network: Network, rows: Rows) -> NDArray[np.float64]:
        return np.array([chance_of_abnormal(network, [lesson.example.pixels]) for lesson in self.lessons_at(rows)])

    def all_wrong(self) -> NDArray[np.float64]:
        return (~self.abnormal).astype(float)


def load(data: Path, folder: Path, profile: str) -> Parts:
    """Importing again changes nothing, so a kept workspace only saves computing the features."""
    workspace = Workspace(folder) if Workspace.exists(folder) else create_workspace(folder, profile)
    table, path = pd.read_csv(data / "labels.csv"), folder / "imported.csv"
    files = [str((data / file).resolve()) for file in table.file]
    table.filter(["label", "group"]).assign(file=files, split="train").to_csv(path, index=False)
    if problems := import_photos(workspace, [], open_table(path)).problems:
        raise click.ClickException(problems[0])
    classroom = Classroom(workspace, default_recipe(workspace.profile), unheard)
    rows = {Path(file).name: row for row, file in enumerate(files)}
    lessons = classroom.lessons(specimens.labelled(workspace, "train"), unheard)
    return Parts(data, table, classroom, {rows[Path(lesson.photo.name).name]: lesson for lesson in lessons})


def with_all(parts: Parts, seed: int) -> NDArray[np.float64]:
    """The seed is the fit's own."""
    chances = parts.all_wrong()
    for _, pool, tested in parts.folds():
        chances[tested] = parts.chances(parts.fitted(pool, seed), tested)
    return chances


def at_random(parts: Parts, labels: int | tuple[int, int], seed: int) -> NDArray[np.float64]:
    """`labels` is a number to draw in the verdicts' own shares, or the numbers of good and bad."""
    chances = parts.all_wrong()
    for fold, pool, tested in parts.folds():
        rng, abnormal = np.random.default_rng([seed, fold]), parts.abnormal[pool]
        good, bad = labels if isinstance(labels, tuple) else _shares(labels, abnormal)
        drawn = np.r_[rng.permutation(pool[~abnormal])[:good], rng.permutation(pool[abnormal])[:bad]]
        chances[tested] = parts.chances(parts.fitted(drawn), tested)
    return chances


def _shares(labels: int, abnormal: NDArray[np.bool_]) -> tuple[int, int]:
    bad = round(labels * abnormal.mean())
    return labels - bad, bad


def by_queue(parts: Parts, counts: Sequence[int], refresh: int, seed: int) -> dict[int, NDArray[np.float64]]:
    """The seed decides the order in which the photos arrived."""
    chances = {count: parts.all_wrong() for count in counts}
    stops = sorted({*range(refresh, max(counts), refresh), *counts})
    for fold, pool, tested in parts.folds():
        for count, network in _label(parts, np.random.default_rng([seed, fold]).permutation(pool), stops):
            if network and count in chances:
                chances[count][tested] = parts.chances(network, tested)
    return chances


def _label(parts: Parts, pool: Rows, stops: Sequence[int]) -> Iterator[tuple[int, Network | None]]:
    """Follow the queue from no labels, and give its model at each stop."""
    lessons, looks, classroom = parts.lessons_at(pool), Looks(), parts.classroom
    looks.learn(classroom, specimens.load(classroom.workspace, [lesson.photo.specimen_id for lesson in lessons]))
    seen = [looks.of(lesson.photo, lesson.example.pixels) for lesson in lessons]
    embeddings, oddness = np.stack([look.embedding for look in seen]), np.array([look.oddness for look in seen])
    taken, network = np.zeros(len(pool), bool), None
    for count in stops:
        scores = parts.chances(network, pool) if network else None
        taken[[one.index for one in pick(embeddings, oddness, taken, count - taken.sum(), scores=scores)]] = True
        network = judge(classroom, parts.lessons_at(pool[taken]), unheard)
        yield count, network


def peaks(parts: Parts, networks: dict[int, Network], method: Method) -> list[bool]:
    """For each photo with a mask, whether its map peaks on the defect."""
    masked = parts.table[parts.table["mask"].notna()]
    return [
        row in parts.lessons and _peaks_on_defect(parts, networks[fold], row, method)
        for row, fold in zip(masked.index, masked.fold, strict=True)
    ]


def _peaks_on_defect(parts: Parts, network: Network, row: int, method: Method) -> bool:
    """A map that Review would show as empty has no peak."""
    lesson = parts.lessons[row]
    seen, found = prepared(parts.classroom.workspace, lesson.photo), explain(network, lesson.example.pixels, method)
    mask = np.asarray(cv2.imread(str(parts.folder / parts.table["mask"][row]), cv2.IMREAD_GRAYSCALE))
    values = overlay.project(overlay.enlarged(found.values, seen.pixels.shape), seen.regions, mask.shape[::-1])
    gaps = np.linalg.norm(np.argwhere(mask) - np.unravel_index(values.argmax(), values.shape), axis=1)
    return not overlay.is_empty(found) and bool(gaps.min() <= NEAR_PX)


def _describe(parts: Parts, name: str, runs: Sequence[NDArray[np.float64]]) -> str:
    abnormal, folds = parts.abnormal, parts.table.fold.to_numpy()
    wrong = (np.array(runs) > 0.5) != abnormal
    auroc = np.mean([roc_auc_score(abnormal[folds == k], run[folds == k]) for run in runs for k in set(folds)])
    errors, misses = wrong.sum(axis=1), wrong[:, abnormal].sum(axis=1)
    return f"{name:30}{errors.mean():7.1f}{misses.mean():8.1f}{auroc:7.3f}  {' '.join(map(str, errors))}"


def report(parts: Parts, plan: Plan, kinds: Sequence[str], seeds: range, refresh: int) -> Iterator[str]:
    yield f"{parts.folder.name}: {len(parts.table)} photos, {len(parts.table) - len(parts.lessons)} refused"
    yield f"{'Labels':30}{'Errors':>7}{'Misses':>8}{'AUROC':>7}  Errors by seed"
    for labels, (errors, auroc) in plan.vgg16.items():
        yield f"{f'{labels}, VGG16 (quoted)':30}{errors:7.1f}{'':8}{auroc:7.3f}"
    if "all" in kinds:
        yield _describe(parts, "all", [with_all(parts, seed) for seed in seeds])
    for count in plan.random if "random" in kinds else ():
        yield _describe(parts, f"{count} at random", [at_random(parts, count, seed) for seed in seeds])
    for good, bad in FIRST_DAYS if "first-day" in kinds else ():
        yield _describe(parts, f"{good} good, {bad} bad", [at_random(parts, (good, bad), seed) for seed in seeds])
    if "queue" in kinds:
        runs = [by_queue(parts, plan.queue, refresh, seed) for seed in seeds]
        for count in plan.queue:
            yield _describe(parts, f"{count} by the queue, {refresh} a turn", [run[count] for run in runs])
    if "peaks" in kinds and plan.vgg16_peaks:
        networks = {fold: parts.fitted(pool) for fold, pool, _ in parts.folds()}
        yield f"Peak within {NEAR_PX} px, gradcam++ on VGG16 (quoted): {plan.vgg16_peaks:.0%}"
        for method in Method:
            hits = peaks(parts, networks, method)
            yield f"Peak within {NEAR_PX} px, {method}: {np.mean(hits):.0%} ({sum(hits)} of {len(hits)})"


@click.command(help=__doc__)
@click.option("--set", "names", type=click.Choice(list(PLANS)), multiple=True, default=list(PLANS))
@click.option("--only", "kinds", type=click.Choice(KINDS), multiple=True, default=KINDS, help="Which rows to measure.")
@click.option("--seeds", type=click.IntRange(min=1), default=10, show_default=True)
@click.option("--refresh", type=click.IntRange(min=1), default=LABELS_A_REFRESH, help="Labels between refits.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Where to keep the workspaces.")
@click.option("--labels", type=click.IntRange(min=4), help="Draw just this many, at random and by the queue.")
@click.option("--bfloat16", is_flag=True, help="Rougher matrix products, which some CPUs do much faster.")
def main(
    names: Sequence[str],
    kinds: Sequence[str],
    seeds: int,
    refresh: int,
    keep: Path | None,
    labels: int | None,
    bfloat16: bool,
) -> None:
    torch.set_float32_matmul_precision("medium" if bfloat16 else "highest")
    if not (data := os.environ.get("LABELTOOL_DATA")):
        raise click.ClickException(f"Set LABELTOOL_DATA to the folder that holds {' and '.join(names)}.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for name in names:
            parts = load(Path(data, name), (keep or Path(scratch)) / name, PLANS[name].profile)
            plan = PLANS[name]._replace(random=(labels,), queue=(labels,)) if labels else PLANS[name]
            for line in report(parts, plan, kinds, range(seeds), refresh):
                click.echo(line)


if __name__ == "__main__":
    main()
