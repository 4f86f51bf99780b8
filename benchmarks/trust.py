"""Does Review find wrong labels, and the check a shortcut? `python -m benchmarks.trust flips|shortcut`.

Each set goes through import, retrain and the list or the check, just as a lab's photos do, with the usual split.
"""

import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labeltool.store import findings, specimens
from labeltool.store.findings import Selection
from labeltool.store.workspace import Workspace
from labeltool.workflow import retrain
from labeltool.workflow.create import create_workspace
from labeltool.workflow.exchange.importing import import_photos, open_table
from labeltool.workflow.trust import checks, review

PROFILES = {"mvtec-screw": "screw", "bsdata": "surface", "aws-cookies": "surface"}
FLIPPED, LOOKED_AT, TARGET = 0.10, 0.15, 0.85


class Lab:
    """One set in a workspace, whose labels can be replaced."""

    def __init__(self, data: Path, folder: Path) -> None:
        self.table = pd.read_csv(data / "labels.csv")
        self.abnormal: NDArray[np.bool_] = np.asarray(self.table.label == "abnormal")
        self.files = [str((data / file).resolve()) for file in self.table.file]
        self.workspace = (
            Workspace(folder) if Workspace.exists(folder) else create_workspace(folder, PROFILES[data.name])
        )

    def trained_on(self, abnormal: NDArray[np.bool_]) -> str:
        path, labels = self.workspace.folder / "imported.csv", np.where(abnormal, "abnormal", "normal")
        self.table.filter(["group"]).assign(file=self.files, label=labels).to_csv(path, index=False)
        if problems := import_photos(self.workspace, [], open_table(path)).problems:
            raise click.ClickException(problems[0])
        return retrain.retrain(self.workspace)

    def rows_listed(self, selection: Selection) -> list[int]:
        rows = {Path(file).name: row for row, file in enumerate(self.files)}
        listed = specimens.load(self.workspace, findings.listed(self.workspace, selection))
        return [rows[Path(one.photos[0].name).name] for one in listed]


@click.group()
@click.option("--data", type=click.Path(path_type=Path, exists=True), envvar="LABELTOOL_DATA", required=True)
@click.option("--keep", type=Path, help="A folder for the workspaces, which saves computing features next time.")
@click.pass_context
def main(context: click.Context, data: Path, keep: Path | None) -> None:
    folder = keep or Path(context.with_resource(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
    context.obj = lambda name: Lab(data / name, folder / name)


@main.command()
@click.option("--seeds", default=3)
@click.pass_context
def flips(context: click.Context, seeds: int) -> None:
    """The share of flipped labels among the most suspect 15%, and among the first 15% of the list to review."""
    for name in ("mvtec-screw", "bsdata"):
        lab: Lab = context.obj(name)
        count, found = len(lab.files), []
        for seed in range(seeds):
            flipped = np.random.default_rng([seed, 4]).permutation(count) < round(FLIPPED * count)
            version = lab.trained_on(lab.abnormal ^ flipped)
            review.bring_up_to_date(lab.workspace, version)
            lists = map(lab.rows_listed, (Selection(version=version, view="all"), Selection(version=version)))
            found.append([flipped[rows[: round(LOOKED_AT * count)]].sum() / flipped.sum() for rows in lists])
            print(f"{name}, seed {seed}: most suspect {found[-1][0]:.1%}, to review {found[-1][1]:.1%}", flush=True)
        suspect, listed = np.mean(found, axis=0)
        print(
            f"{name}: most suspect {suspect:.1%} ({'met' if suspect >= TARGET else 'MISSED'}), to review {listed:.1%}"
        )


@main.command()
@click.option("--shuffles", default=10)
@click.pass_context
def shortcut(context: click.Context, shuffles: int) -> None:
    """On the cookies with their own labels, and with those shuffled."""
    lab: Lab = context.obj("aws-cookies")
    shuffled = {f"shuffle {seed}": np.random.default_rng(seed).permutation(lab.abnormal) for seed in range(shuffles)}
    for name, labels in ({"own labels": lab.abnormal} | shuffled).items():
        found = checks.of_version(lab.workspace, lab.trained_on(labels)).shortcut
        assert found is not None
        alarm = f"alarm at the {checks.place_of(found.area)} {found.area}" if found.area else "no alarm"
        print(f"{name}: ROC area {found.auroc:.2f}, {alarm}", flush=True)


if __name__ == "__main__":
    main()
