"""The pad reader on thumbnails of paper devices, by the authors' own split.

The sample zone is the pad, and the reference zone and the paper between the zones are constant patches. Each level's
swatch is the median of its training photos, which are all labelled with their levels.
Run `python -m benchmarks.naamii_pad` with $LABELTOOL_DATA set.
"""

import os
from pathlib import Path

import click
import numpy as np
import pandas as pd

from labeltool.learning.network import score
from labeltool.learning.networks import build
from labeltool.profiles import Level, Pad, Profile
from labeltool.recipes import default_recipe
from labeltool.records import Example, unheard
from labeltool.vision.prepare import TILE, Preparer

SAMPLE_ZONE = (20, 4, 8, 8)
PATCHES = ((4, 4, 8, 8), (14, 0, 4, 2), (14, 14, 4, 2))
"""A zone's box is the area inside its dark ring."""
LEVELS = range(1, 11)
NORMAL = range(4, 8)
"""The authors' middle class of three, so that the verdicts' two boundaries are theirs."""
AUTHORS = {"food_dye": (0.765, 0.967), "pesticide": (0.344, 0.908)}


def measure(data: Path, assay: str) -> tuple[float, float]:
    """Accuracy on the test split, over ten levels and over three."""
    table = pd.read_csv(data / "naamii-pad" / "labels.csv").query("assay == @assay")
    preparer = Preparer(_profile(()), None)
    tiles = np.stack([preparer.prepare((data / "naamii-pad" / file).read_bytes()).pixels for file in table.file])
    levels, training = table.level.to_numpy(), (table.split == "train").to_numpy()
    profile = _profile(tuple(_swatch(level, tiles[training & (levels == level)]) for level in LEVELS))
    network = build(default_recipe(profile), profile, preparer.shape)
    examples = [
        Example(tile, level not in NORMAL, family, {"zone": str(level)})
        for tile, level, family in zip(
            tiles[training], levels[training], pd.factorize(table.run[training])[0], strict=True
        )
    ]
    network.fit(examples, seed=0, progress=unheard)
    read = score(network, tiles[~training])["position"][:, 0].round().clip(0, len(LEVELS) - 1) + 1
    truth, edges = levels[~training], (NORMAL.start, NORMAL.stop)
    return float(np.mean(read == truth)), float(np.mean(np.digitize(read, edges) == np.digitize(truth, edges)))


def _profile(levels: tuple[Level, ...]) -> Profile:
    pad = Pad(name="zone", box=SAMPLE_ZONE, levels=levels)
    return Profile(kind="cartridge", name="Paper device", pads=(pad,), patches=PATCHES)


def _swatch(level: int, tiles: np.ndarray) -> Level:
    colour = np.median(tiles[:, :TILE], axis=(0, 1, 2)).round().astype(np.uint8)
    return Level(name=str(level), colour=f"#{colour.tobytes().hex()}", normal=level in NORMAL)


@click.command(help=__doc__)
def main() -> None:
    if not os.environ.get("LABELTOOL_DATA"):
        raise click.ClickException("Set LABELTOOL_DATA to the folder that holds naamii-pad.")
    click.echo("assay,ten_levels,authors_ten,three_levels,authors_three")
    for assay, (their_ten, their_three) in AUTHORS.items():
        ten, three = measure(Path(os.environ["LABELTOOL_DATA"]), assay)
        click.echo(f"{assay},{ten:.3f},{their_ten},{three:.3f},{their_three}")


if __name__ == "__main__":
    main()
