"""How soon labels teach the pad reader real wet pads, which lie well off their printed chart.

The source has no test results. So each pad's label is the swatch nearest to it in its own photo, by the source's boxes,
and the verdict follows from those levels. They stand in for truth: this shows that the reader stops being unsure, and
not that it is right. Run `python -m benchmarks.ckd_wet_pads` with $LABELTOOL_DATA set.
"""

import os
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.ckd_dipstick import read_pads, read_swatches, strip_profile, write_profile
from benchmarks.smcr_ph import readings_after
from labeltool.profiles import Profile
from labeltool.vision import geometry, settle
from labeltool.vision.colour import colours_in, to_lab
from labeltool.vision.decode import decode
from labeltool.workflow.levels import verdict_from_levels

MOST_UNSURE = 0.2


def stand_in_labels(data: Path) -> pd.DataFrame:
    """A label table of all the photos: `file` (a full path), `label`, and a column of levels for each pad."""
    profile, rows = strip_profile(data), []
    for photo in sorted((data / "ckd-dipstick" / "images").glob("*.jpg")):
        levels = _nearest_swatches(profile, photo)
        rows.append({"file": str(photo.resolve()), "label": verdict_from_levels(profile, levels), **levels})
    return pd.DataFrame(rows)


def _nearest_swatches(profile: Profile, photo: Path) -> dict[str, str]:
    rgb, folder = decode(photo.read_bytes()), photo.parents[1]
    pads, swatches, levels = read_pads(folder, photo.stem), read_swatches(folder, photo.stem), {}
    for pad in (pad for pad in profile.pads if pad.name in pads):
        boxes = [pads[pad.name], *(swatch.box for swatch in swatches if swatch.row == pad.name)]
        own, *row = to_lab(colours_in(rgb, geometry.scaled(geometry.quads_of(boxes), settle.CENTRE)))
        levels[pad.name] = pad.levels[int(np.linalg.norm(row - own, axis=1).argmin())].name
    return levels


def measure(profile: Path, table: pd.DataFrame, count: int, seed: int) -> dict[str, float]:
    """Shares of the photos that were not labelled, or of their pads."""
    train = table.dropna().sample(count, random_state=seed)
    rest, pads = table.drop(train.index), table.columns[2:]
    read = readings_after(profile, profile.with_name(f"seed-{seed}"), train.assign(split="train"), rest.file)
    sure = read.verdict != "unsure"
    return {
        "seed": seed,
        "unsure": 1 - sure.mean(),
        "same_verdict_when_sure": (read.verdict == rest.label)[sure].mean(),
        "same_level": (read[pads] == rest[pads]).to_numpy().mean(),
    }


@click.command(help=__doc__)
@click.option("--seeds", type=click.IntRange(min=1), default=5, show_default=True)
@click.option("--labels", "count", type=click.IntRange(1, 100), default=20, show_default=True)
def main(seeds: int, count: int) -> None:
    if not os.environ.get("LABELTOOL_DATA"):
        raise click.ClickException("Set LABELTOOL_DATA to the folder that holds ckd-dipstick.")
    data = Path(os.environ["LABELTOOL_DATA"])
    table = stand_in_labels(data)
    click.echo(f"Stand-in verdicts: {table.label.value_counts().to_dict()}", err=True)
    with tempfile.TemporaryDirectory() as scratch:
        profile = write_profile(data, Path(scratch))
        results = pd.DataFrame([measure(profile, table, count, seed) for seed in range(seeds)]).set_index("seed")
    click.echo(pd.concat([results, results.agg(["mean"])]).round(3).to_csv(index_label="seed"), nl=False)
    if results.unsure.mean() > MOST_UNSURE:
        raise click.ClickException(f"More than {MOST_UNSURE:.0%} are unsure.")


if __name__ == "__main__":
    main()
