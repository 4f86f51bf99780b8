"""How well the pad reader learns real pH strips whose dye the chart knows nothing of.

The chart is one photo in clear buffer for each of seven levels. The 66 dyed photos are labelled and tested, with whole
buffers held out, through the real commands. Run `python -m benchmarks.smcr_ph` with $LABELTOOL_DATA set.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from labeltool.profiles import VALUE_SUFFIX
from labeltool.vision.decode import decode

NORMAL_PH = (5.8, 7.85)
PAD = "pH"
VALUE = PAD + VALUE_SUFFIX
DRAWS = 20
TEST_PHOTOS = 22
BLANK = [203, 300, 16, 30]
"""Where dyed strips have the white part of their colour catcher. On clear ones, as on the reference, it is bare."""


class Target(NamedTuple):
    balanced_accuracy: float
    """At least."""
    called_normal: float = 1
    """At most, of the abnormal photos."""
    unsure: float = 1


TARGETS = {"values": Target(0.92, 0.03, 0.2), "levels": Target(0.86), "verdicts": Target(0.82, 0.05, 0.3)}
LEFT_OUT = {"values": [PAD], "levels": [VALUE], "verdicts": [PAD, VALUE]}
"""The columns that each kind of label does without."""


class Draw(NamedTuple):
    """Label tables: `file` (a full path), `label`, `group`, `split`, `pH value` and the nearest level as `pH`."""

    train: pd.DataFrame
    test: pd.DataFrame


class Result(NamedTuple):
    labels: str
    draw: int
    photos: int
    errors: int
    balanced_accuracy: float
    abnormals: int
    called_normal: int
    unsure: int


def write_profile(data: Path, folder: Path, *, blank: bool = True) -> Path:
    """Set up as a lab would: the first photo of each clear buffer gives a swatch, and the very first the reference."""
    chart = _chart_photos(data)
    boxes = pd.read_csv(data / "smcr-ph" / "patches.csv").set_index(["file", "kind"]).sort_index()
    reference = chart.file.iloc[0]
    pad, black, white = (boxes.loc[reference, kind].tolist() for kind in ("pad", "black_ref", "white_ref"))
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(data / "smcr-ph" / reference, folder / "reference.jpg")
    levels = "".join(
        f'  {{ name = "{_level_name(photo.ph)}", colour = "{_pad_colour(data, photo)}", '
        f"normal = {str(_is_normal(photo.ph)).lower()}, value = {photo.ph} }},\n"
        for photo in chart.itertuples()
    )
    path = folder / "profile.toml"
    path.write_text(
        f'kind = "cartridge"\nname = "pH strip"\nreference = "reference.jpg"\npatches = {[black, white]}\n'
        + f"blank = {BLANK}\n" * blank
        + f'\n[[pads]]\nname = "{PAD}"\nbox = {pad}\nlevels = [\n{levels}]\n',
        encoding="utf-8",
    )
    return path


def draws(data: Path, seeds: range = range(DRAWS)) -> list[Draw]:
    """For each seed, buffers join the test set in random order until it has 22 photos. The rest train."""
    table = _dyed_photos(data)
    sizes = table.group.value_counts().sort_index()
    result = []
    for seed in seeds:
        order = sizes.iloc[np.random.default_rng(seed).permutation(len(sizes))]
        held_out = table.group.isin(order.index[order.cumsum() - order < TEST_PHOTOS])
        result.append(Draw(table[~held_out].assign(split="train"), table[held_out].assign(split="test")))
    return result


def measure(data: Path, count: int, recipe: str, kinds: Sequence[str], *, blank: bool = True) -> Iterator[Result]:
    """Errors and balanced accuracy go by the score, so that an `unsure` photo counts too."""
    with tempfile.TemporaryDirectory() as scratch:
        profile = write_profile(data, Path(scratch), blank=blank)
        for (index, draw), kind in product(enumerate(draws(data, range(count))), kinds):
            train, workspace = draw.train.drop(columns=LEFT_OUT[kind]), Path(scratch, f"{kind}-{index}")
            read = readings_after(profile, workspace, train, draw.test.file, recipe)
            truth, called = draw.test.label == "abnormal", read.score.astype(float) >= 0.5
            counts = truth.sum(), (read.verdict[truth] == "normal").sum(), (read.verdict == "unsure").sum()
            accuracy = balanced_accuracy_score(truth, called)
            yield Result(kind, index, len(truth), int((called != truth).sum()), accuracy, *map(int, counts))


def readings_after(
    profile: Path, workspace: Path, train: pd.DataFrame, files: pd.Series, recipe: str = "pad-reader"
) -> pd.DataFrame:
    """What `predict` prints for the files, as text under their own index. They never enter the workspace."""
    table = workspace.with_suffix(".csv")
    train.to_csv(table, index=False)
    _labeltool("init", workspace, "--profile", profile)
    _labeltool("-w", workspace, "import", "--labels", table)
    _labeltool("-w", workspace, "train", "--recipe", recipe)
    read = pd.read_csv(io.StringIO(_labeltool("-w", workspace, "predict", *files)), dtype=str, keep_default_na=False)
    by_name = read.set_index(read.file.map(lambda file: Path(file).name))
    return by_name.loc[[Path(file).name for file in files]].set_axis(files.index)


def _labeltool(*arguments: str | Path) -> str:
    done = subprocess.run([sys.executable, "-m", "labeltool", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise click.ClickException(f"labeltool {' '.join(map(str, arguments[:4]))} failed:\n{done.stderr}")
    return done.stdout


def _chart_photos(data: Path) -> pd.DataFrame:
    photos = pd.read_csv(data / "smcr-ph" / "labels.csv")
    return photos[photos.solution == "clear"].drop_duplicates("ph").sort_values("ph")


def _dyed_photos(data: Path) -> pd.DataFrame:
    photos = pd.read_csv(data / "smcr-ph" / "labels.csv").query("solution != 'clear'")
    levels = _chart_photos(data).ph.to_numpy()
    return pd.DataFrame(
        {
            "file": [str((data / "smcr-ph" / file).resolve()) for file in photos.file],
            "label": ["normal" if _is_normal(ph) else "abnormal" for ph in photos.ph],
            "group": [f"{photo.solution}-{photo.ph}" for photo in photos.itertuples()],
            PAD: [_level_name(levels[np.abs(levels - ph).argmin()]) for ph in photos.ph],
            VALUE: photos.ph.to_numpy(),
        }
    )


def _pad_colour(data: Path, photo: Any) -> str:
    rgb = decode((data / "smcr-ph" / photo.file).read_bytes())
    colour = np.median(rgb[photo.y : photo.y + photo.h, photo.x : photo.x + photo.w], axis=(0, 1))
    return "#" + colour.round().astype(np.uint8).tobytes().hex()


def _is_normal(ph: float) -> bool:
    return bool(NORMAL_PH[0] <= ph <= NORMAL_PH[1])


def _level_name(ph: float) -> str:
    return f"{ph:.1f}"


@click.command(help=__doc__)
@click.option("--draws", "count", type=click.IntRange(min=1), default=DRAWS, show_default=True)
@click.option("--recipe", default="pad-reader", show_default=True)
@click.option("--labels", "kinds", type=click.Choice(list(TARGETS)), multiple=True, default=list(TARGETS))
@click.option("--blank/--no-blank", default=True, show_default=True)
def main(count: int, recipe: str, kinds: Sequence[str], blank: bool) -> None:
    if not os.environ.get("LABELTOOL_DATA"):
        raise click.ClickException("Set LABELTOOL_DATA to the folder that holds smcr-ph.")
    results = []
    for result in measure(Path(os.environ["LABELTOOL_DATA"]), count, recipe, kinds, blank=blank):
        click.echo(result, err=True)
        results.append(result)
    table = _summary(results)
    click.echo(table.round(3).to_csv(), nl=False)
    if recipe == "pad-reader" and blank and (missed := [kind for kind in kinds if not _meets(table.loc[kind])]):
        raise click.ClickException("Targets are missed: " + ", ".join(f"{kind} {TARGETS[kind]}" for kind in missed))


def _summary(results: Sequence[Result]) -> pd.DataFrame:
    by_kind = pd.DataFrame(results).groupby("labels", sort=False)
    sums = by_kind[["errors", "photos", "abnormals", "called_normal", "unsure"]].sum()
    table = by_kind.balanced_accuracy.agg(draws="size", mean_balanced_accuracy="mean", worst="min")
    shares = {"called_normal": sums.called_normal / sums.abnormals, "unsure": sums.unsure / sums.photos}
    return table.assign(**shares, errors=sums.errors, photos=sums.photos)


def _meets(row: Any) -> bool:
    least_accuracy, most_missed, most_unsure = TARGETS[row.name]
    accurate = row.mean_balanced_accuracy >= least_accuracy
    return bool(accurate and row.called_normal <= most_missed and row.unsure <= most_unsure)


if __name__ == "__main__":
    main()
