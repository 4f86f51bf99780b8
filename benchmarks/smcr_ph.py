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

from labeltool.vision.decode import decode

NORMAL_PH = (5.8, 7.85)
PAD = "pH"
DRAWS = 20
TEST_PHOTOS = 22
TARGETS = {"verdicts": 0.82, "levels": 0.86}


class Draw(NamedTuple):
    """Label tables: `file` (a full path), `label`, `group`, `split`, and the level nearest the true pH as `pH`."""

    train: pd.DataFrame
    test: pd.DataFrame


class Result(NamedTuple):
    labels: str
    draw: int
    photos: int
    errors: int
    balanced_accuracy: float


def write_profile(data: Path, folder: Path) -> Path:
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
        f'kind = "cartridge"\nname = "pH strip"\nreference = "reference.jpg"\npatches = {[black, white]}\n\n'
        f'[[pads]]\nname = "{PAD}"\nbox = {pad}\nlevels = [\n{levels}]\n',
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


def measure(data: Path, count: int, recipe: str, kinds: Sequence[str]) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        profile = write_profile(data, Path(scratch))
        for (index, draw), kind in product(enumerate(draws(data, range(count))), kinds):
            train = draw.train if kind == "levels" else draw.train.drop(columns=PAD)
            called = _called(profile, Path(scratch, f"{kind}-{index}"), train, draw.test, recipe)
            truth = (draw.test.label == "abnormal").to_numpy()
            yield Result(kind, index, len(truth), int(np.sum(called != truth)), balanced_accuracy_score(truth, called))


def _called(profile: Path, workspace: Path, train: pd.DataFrame, test: pd.DataFrame, recipe: str) -> np.ndarray:
    """Which test photos are called abnormal. They never enter the workspace, and `unsure` goes by its score."""
    table = workspace.with_suffix(".csv")
    train.to_csv(table, index=False)
    _labeltool("init", workspace, "--profile", profile)
    _labeltool("-w", workspace, "import", "--labels", table)
    _labeltool("-w", workspace, "train", "--recipe", recipe)
    readings = pd.read_csv(io.StringIO(_labeltool("-w", workspace, "predict", *test.file)))
    scores = readings.set_index(readings.file.map(lambda file: Path(file).name)).score
    return scores[[Path(file).name for file in test.file]].to_numpy() >= 0.5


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
def main(count: int, recipe: str, kinds: Sequence[str]) -> None:
    if not os.environ.get("LABELTOOL_DATA"):
        raise click.ClickException("Set LABELTOOL_DATA to the folder that holds smcr-ph.")
    results = []
    for result in measure(Path(os.environ["LABELTOOL_DATA"]), count, recipe, kinds):
        click.echo(result, err=True)
        results.append(result)
    by_kind = pd.DataFrame(results).groupby("labels", sort=False)
    table = by_kind.balanced_accuracy.agg(draws="size", mean_balanced_accuracy="mean", worst="min")
    table = table.assign(target=pd.Series(TARGETS)).join(by_kind[["errors", "photos"]].sum())
    click.echo(table.round(3).to_csv(), nl=False)
    if recipe == "pad-reader" and (table.mean_balanced_accuracy < table.target).any():
        raise click.ClickException("The mean is below its target.")


if __name__ == "__main__":
    main()
