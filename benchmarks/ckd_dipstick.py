"""Read real urine strips' charts, and find their pads: `python -m benchmarks.ckd_dipstick`.

The printed swatches are read as if they were pads, with a profile from one photo. Five rows of its chart are the
constant patches and the other five rows' swatches are the pads, and then the two swap. The other photos are read at all
quarter turns in rotation, and one that is not located counts as wrong. A photo with a problem is scored like any other.

The real pads are then boxed, as roughly as by mouse, on each of several photos in turn. In every other photo, a pad is
right if the centre of what is read lies inside the source's box. A strip that is not found counts as wrong.
"""

import argparse
import csv
import json
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from labeltool.learning.networks import build, score
from labeltool.profiles import Box, Level, Pad, Profile
from labeltool.recipes import default_recipe
from labeltool.records import Rgb
from labeltool.vision import geometry
from labeltool.vision.decode import decode, encode_png
from labeltool.vision.prepare import Preparer

REFERENCE = "dip_013"
ROWS = ("urobilinogen", "glucose", "bilirubin", "ketones", "sg", "blood", "ph", "protein", "nitrite", "leukocytes")
NORMAL = {"urobilinogen": (0, 1), "sg": (0, 1, 2, 3), "ph": (0, 1, 2, 3, 4), "protein": (0, 1)}
"""Positions in a row that count as normal here. In the other rows, only the first does."""
STRIP_REFERENCES = ("dip_002", "dip_023", "dip_046", "dip_065", "dip_085", "dip_104", "dip_124")
"""Spread evenly through the set."""
CENTRES_TARGET = 0.98
TARGETS = {"exact": 0.93, "within_one": 0.995}


@dataclass(frozen=True)
class Swatch:
    row: str
    position: int
    box: Box


def measure(data: Path, *, reference: str = REFERENCE, half: Sequence[str] = ROWS[::2]) -> dict[str, dict[str, float]]:
    """Shares of swatches read exactly and within one level, and of photos located and flagged, by kind of patches."""
    folder = data / "ckd-dipstick"
    reference_file = folder / "images" / f"{reference}.jpg"
    swatches = read_swatches(folder, reference)
    others = sorted(set((folder / "images").glob("*.jpg")) - {reference_file})
    photos = [encode_png(np.rot90(decode(path.read_bytes()), turn % 4)) for turn, path in enumerate(others)]
    one, other = [s for s in swatches if s.row in half], [s for s in swatches if s.row not in half]
    splits = {
        "five rows": [(one, [s.box for s in other]), (other, [s.box for s in one])],
        "one white patch": [(swatches, [_blank_paper(swatches)])],
    }
    return {name: _figures(reference_file.read_bytes(), photos, runs) for name, runs in splits.items()}


def measure_centres(data: Path, reference: str, *, every: int = 1) -> dict[str, float]:
    """Shares of pads read inside the source's boxes, and of photos whose strip is found and that have a problem."""
    folder, rng = data / "ckd-dipstick", np.random.default_rng(int(reference[-3:]))
    boxes = {name: by_mouse(box, rng) for name, box in read_pads(folder, reference).items()}
    reference_file = folder / "images" / f"{reference}.jpg"
    preparer = Preparer(strip_profile(data, reference, boxes), reference_file.read_bytes())
    inside, found, flagged = [], [], []
    for path in sorted(set((folder / "images").glob("*.jpg")) - {reference_file})[::every]:
        seen, size = preparer.prepare(path.read_bytes()), geometry.size_of(decode(path.read_bytes()))
        centres = {row: np.mean(each.corners, axis=0) * size for row, each in zip(ROWS, seen.regions, strict=False)}
        for row, (x, y, width, height) in read_pads(folder, path.stem).items():
            inside.append(row in centres and bool(geometry.inside(centres[row] - (x, y), (width, height))))
        found.append(bool(seen.regions))
        flagged.append(seen.problem is not None)
    return {"inside": float(np.mean(inside)), "found": float(np.mean(found)), "flagged": float(np.mean(flagged))}


def by_mouse(box: Box, rng: np.random.Generator) -> Box:
    """Up to an eighth of the pad off centre, and from 60% to 115% of its size."""
    corner, extent = np.reshape(box, (2, 2))
    drawn = extent * rng.uniform(0.6, 1.15, 2)
    x, y = np.rint(corner + extent * rng.uniform(3 / 8, 5 / 8, 2) - drawn / 2).astype(int).tolist()
    return x, y, round(drawn[0]), round(drawn[1])


def read_swatches(folder: Path, photo: str) -> list[Swatch]:
    swatches = [Swatch(row["analyte"], int(row["level"]) - 1, _box(row)) for row in _rows(folder, photo, "swatch")]
    return sorted(swatches, key=lambda swatch: (ROWS.index(swatch.row), swatch.position))


def read_pads(folder: Path, photo: str) -> dict[str, Box]:
    """The source's boxes of the strip's real pads, by row."""
    return {row["analyte"]: _box(row) for row in _rows(folder, photo, "pad")}


def _rows(folder: Path, photo: str, kind: str) -> list[dict[str, str]]:
    return [
        row for row in _table(folder / "patches.csv") if row["kind"] == kind and row["file"] == f"images/{photo}.jpg"
    ]


@cache
def _table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _box(row: dict[str, str]) -> Box:
    return int(row["x"]), int(row["y"]), int(row["w"]), int(row["h"])


def strip_profile(data: Path, reference: str = REFERENCE, pads: Mapping[str, Box] | None = None) -> Profile:
    """The ten real pads, each with its row of the printed chart. The first and last swatch of each row are patches.

    Levels are named as printed. `pads` are boxes to use in place of the source's.
    """
    folder = data / "ckd-dipstick"
    rgb, boxes = decode((folder / "images" / f"{reference}.jpg").read_bytes()), pads or read_pads(folder, reference)
    printed = {(row["analyte"], int(row["level"]) - 1): row["value"] for row in _table(folder / "chart.csv")}
    swatches = read_swatches(folder, reference)
    rows = {name: [swatch for swatch in swatches if swatch.row == name] for name in ROWS}

    def level(swatch: Swatch) -> Level:
        normal = swatch.position in NORMAL.get(swatch.row, (0,))
        return Level(name=printed[swatch.row, swatch.position], colour=_colour(rgb, swatch.box), normal=normal)

    return Profile(
        kind="cartridge",
        name="Urine dipstick",
        reference="reference.jpg",
        patches=tuple(row[end].box for name, row in rows.items() for end in (0, 3 if name == "blood" else -1)),
        pads=tuple(Pad(name=name, box=boxes[name], levels=tuple(map(level, row))) for name, row in rows.items()),
    )


def write_profile(data: Path, folder: Path, reference: str = REFERENCE) -> Path:
    """Write `strip_profile` and its reference photo into a folder, for `labeltool init --profile`."""
    profile = strip_profile(data, reference)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(data / "ckd-dipstick" / "images" / f"{reference}.jpg", folder / "reference.jpg")
    path = folder / "profile.toml"
    fields = profile.model_dump(mode="json", exclude_defaults=True)
    path.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in fields.items()), encoding="utf-8")
    return path


def _toml(value: object) -> str:
    """An inline table differs from JSON only in its equals signs."""
    return json.dumps(value, separators=(", ", " = "))


def profile_of(reference: Rgb, swatches: Sequence[Swatch], patches: Sequence[Box]) -> Profile:
    """Each swatch is a pad whose levels are its row's swatches. Which are normal plays no part here."""
    levels: dict[str, list[Level]] = {}
    for swatch in swatches:
        level = Level(name=str(swatch.position + 1), colour=_colour(reference, swatch.box), normal=swatch.position == 0)
        levels.setdefault(swatch.row, []).append(level)
    pads = tuple(Pad(name=f"{s.row} {s.position + 1}", box=s.box, levels=tuple(levels[s.row])) for s in swatches)
    return Profile(
        kind="cartridge", name="Dipstick chart", reference="reference.jpg", patches=tuple(patches), pads=pads
    )


def _colour(rgb: Rgb, box: Box) -> str:
    x, y, width, height = box
    centre = rgb[y + height // 4 : y + 3 * height // 4, x + width // 4 : x + 3 * width // 4]
    return "#" + bytes(np.median(centre, axis=(0, 1)).round().astype(np.uint8)).hex()


def _blank_paper(swatches: Sequence[Swatch]) -> Box:
    """The bilirubin row has a gap between its first two swatches."""
    (x, y, width, height), (next_x, next_y, _, _) = [s.box for s in swatches if s.row == "bilirubin"][:2]
    return (x + next_x) // 2, (y + next_y) // 2, width, height


def _figures(reference: bytes, photos: list[bytes], runs: list[tuple[list[Swatch], list[Box]]]) -> dict[str, float]:
    errors, flags = zip(*(_read(reference, photos, swatches, patches) for swatches, patches in runs), strict=True)
    levels_off = np.hstack(errors)
    return {
        "exact": float((levels_off == 0).mean()),
        "within_one": float((levels_off <= 1).mean()),
        "located": float(np.isfinite(levels_off).all(axis=1).mean()),
        "flagged": float(np.any(flags, axis=0).mean()),
    }


def _read(
    reference: bytes, photos: list[bytes], swatches: list[Swatch], patches: list[Box]
) -> tuple[NDArray[np.float64], list[bool]]:
    """How many levels off each (photo, swatch) is read, infinite if not located, and which photos have a problem."""
    profile = profile_of(decode(reference), swatches, patches)
    preparer = Preparer(profile, reference)
    prepared = [preparer.prepare(photo) for photo in photos]
    network = build(default_recipe(profile), profile, preparer.shape)
    positions = score(network, np.stack([each.pixels for each in prepared]))["position"]
    levels = positions.round().clip(0, [len(pad.levels) - 1 for pad in profile.pads])
    errors = np.abs(levels - [swatch.position for swatch in swatches])
    errors[[not each.regions for each in prepared]] = np.inf
    return errors, [each.problem is not None for each in prepared]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", default=REFERENCE, help="the photo to set up from")
    parser.add_argument("--half", nargs=5, choices=ROWS, default=ROWS[::2], metavar="ROW", help="one half of the chart")
    parser.add_argument("--strips", nargs="+", default=STRIP_REFERENCES, metavar="PHOTO", help="to box the pads on")
    options = parser.parse_args()
    if not os.environ.get("LABELTOOL_DATA"):
        raise SystemExit("Set LABELTOOL_DATA to the folder that holds ckd-dipstick.")
    data = Path(os.environ["LABELTOOL_DATA"])
    results = measure(data, reference=options.reference, half=options.half)
    _print(("Patches", "Exact", "Within one", "Located", "Flagged"), results | {"target": TARGETS})
    centres = {reference: measure_centres(data, reference) for reference in options.strips}
    _print(("Pads boxed on", "Inside", "Found", "Flagged"), centres | {"target": {"inside": CENTRES_TARGET}})


def _print(heads: Sequence[str], rows: Mapping[str, Mapping[str, float]]) -> None:
    print(f"{heads[0]:16}" + "".join(f"{head:>12}" for head in heads[1:]))
    for name, figures in rows.items():
        print(f"{name:16}" + "".join(f"{share:12.2%}" for share in figures.values()))


if __name__ == "__main__":
    main()
