"""How well screws are measured: `python -m benchmarks.dimensions rendered`, or `real` with $LABELTOOL_DATA set.

The rendered screws are M3 to M10 at 5 megapixels over 40 mm. The scale is not given: it is calibrated, as a user
would, from rendered pins of 3 and 10 mm.
"""

import csv
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import click
import numpy as np

from benchmarks.rendered_screws import PITCHES, Part, draw_screw, photograph
from labeltool.profiles import DIMENSIONS, Tolerances
from labeltool.vision.calibration import Known, calibrate
from labeltool.vision.decode import decode
from labeltool.vision.dimensions import Gauged, gauge
from labeltool.vision.measure import measure

TARGET_MM = 0.006
BLUR_PX = (0.7, 2.5)
"""Each photo draws its own standard deviation from this range."""


@dataclass(frozen=True)
class Station:
    backlit: bool
    linear: bool = False

    def photo(self, part: Part, rng: np.random.Generator) -> np.ndarray:
        blur = rng.uniform(*BLUR_PX)
        return decode(photograph(part, rng, backlit=self.backlit, blur_px=blur, linear=self.linear))


STATIONS = {
    "Back light": Station(backlit=True),
    "Front light": Station(backlit=False),
    "Back light, linear camera": Station(backlit=True, linear=True),
}


def trials(station: Station, count: int, seed: int) -> Iterator[tuple[Part, Gauged, float]]:
    """Each screw, what it measured, and the seconds that took."""
    rng = np.random.default_rng(seed)
    pins = {mm: station.photo(Part(mm, 22), rng) for mm in (3, 10)}
    linear = station.linear
    calibration = calibrate([Known(measure(pin, pin=True, linear=linear), "diameter", mm) for mm, pin in pins.items()])
    for nominal in islice(cycle(PITCHES), count):
        screw = draw_screw(rng, nominal)
        photo, start = station.photo(screw, rng), time.perf_counter()
        yield screw, gauge([measure(photo, linear=linear)], calibration, Tolerances()), time.perf_counter() - start


def error(screw: Part, gauged: Gauged, name: str) -> float:
    """A screw that was not measured is infinitely wrong."""
    return next((abs(span.value - getattr(screw, name)) for key, span in gauged.mm.items() if key == name), np.inf)


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--count", default=120, help="Screws a station.")
@click.option("--seed", default=1)
def rendered(count: int, seed: int) -> None:
    print(f"Errors in mm. The target for the diameter's p95 is {TARGET_MM}.\n")
    print("| Station | Measured | Diameter p95 | Worst | Within its uncertainty | Pitch p95 | Length p95 | A photo |")
    print("|---" * 8 + "|")
    for title, station in STATIONS.items():
        screws, results, seconds = zip(*trials(station, count, seed), strict=True)
        errors = {name: [error(*pair, name) for pair in zip(screws, results, strict=True)] for name in DIMENSIONS}
        p95 = {name: f"{np.quantile(found, 0.95, method='higher'):.4f}" for name, found in errors.items()}
        doubts = [one.mm["diameter"].uncertainty if one.mm else 0 for one in results]
        cells = [title, f"{np.count_nonzero(doubts)} of {count}", p95["diameter"], f"{max(errors['diameter']):.4f}"]
        cells += [f"{np.less(errors['diameter'], doubts).mean():.0%} (median {np.median(doubts):.4f})"]
        print("|", " | ".join([*cells, p95["pitch"], p95["length"], f"{np.median(seconds) * 1000:.0f} ms"]), "|")


def real_sizes(data: Path, count: int | None = None) -> np.ndarray:
    """(photos, dimensions) in pixels, for the normal screws of mvtec-screw. NaN where one was not measured."""
    with (data / "mvtec-screw" / "labels.csv").open() as table:
        files = [row["file"] for row in csv.DictReader(table) if row["label"] == "normal"][:count]
    found = (measure(decode((data / "mvtec-screw" / file).read_bytes())).px for file in files)
    return np.array([[px[name].value if px else np.nan for name in DIMENSIONS] for px in found])


@main.command()
@click.option("--data", envvar="LABELTOOL_DATA", required=True, type=click.Path(exists=True, path_type=Path))
def real(data: Path) -> None:
    sizes = real_sizes(data)
    print(f"Measured {np.isfinite(sizes[:, 0]).sum()} of {len(sizes)} normal screws. In pixels:\n")
    print("| Dimension | Median | Standard deviation | 5% to 95% | Least to most |\n" + "|---" * 5 + "|")
    for name, values in zip(DIMENSIONS, sizes.T, strict=True):
        least, low, middle, high, most = np.nanpercentile(values, (0, 5, 50, 95, 100))
        spread = f"{np.nanstd(values):.2f} ({np.nanstd(values) / middle:.1%})"
        print(f"| {name} | {middle:.2f} | {spread} | {low:.2f} to {high:.2f} | {least:.2f} to {most:.2f} |")


if __name__ == "__main__":
    main()
