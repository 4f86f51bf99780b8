"""Import beside Label Studio, and how import, export, backup, verify and restore grow with the data.

python -m benchmarks.importing --label-studio VENV/bin/label-studio
python -m benchmarks.importing --growth 1000 10000 100000
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import psutil

from benchmarks.label_studio import FORM, LabelStudio, running
from benchmarks.timing import Row, cpu_name, print_table, seconds
from labeltool import cli
from labeltool.vision.decode import encode_jpeg
from labeltool.workflow.create import create_workspace

VERDICTS = ("normal", "abnormal")


def write_photos(folder: Path, count: int, side: int) -> Path:
    """Smooth colour with a camera's noise: about 200 kB at 1024 pixels."""
    folder.mkdir()
    for number in range(count):
        rng = np.random.default_rng(number)
        smooth = cv2.resize(rng.integers(0, 256, (16, 16, 3), np.uint8), (side, side), interpolation=cv2.INTER_CUBIC)
        pixels = (smooth + rng.integers(-8, 9, (side, side, 1))).clip(0, 255).astype(np.uint8)
        (folder / f"{number}.jpg").write_bytes(encode_jpeg(pixels, quality=82))
    return folder


def write_table(path: Path, count: int) -> Path:
    path.write_text("\n".join(["file,label", *(f"{number}.jpg,{VERDICTS[number % 2]}" for number in range(count))]))
    return path


def ours(folder: Path, photos: Path, table: Path | None = None) -> float:
    """Of the photos or, if there is a table, of that alone. Like Label Studio's server, the process is running."""
    workspace = create_workspace(folder, "crops")
    taken = _import(folder, photos)
    if table:
        taken = _import(folder, "--labels", table)
    assert workspace.db.value(f"SELECT count({'label_id' if table else '*'}) FROM specimens") == len(
        list(photos.iterdir())
    )
    return taken


def _import(folder: Path, *arguments: object) -> float:
    with redirect_stderr(io.StringIO()):
        return seconds(partial(cli.main, ["-w", str(folder), "import", *map(str, arguments)], standalone_mode=False))


def their_photos(studio: LabelStudio, photos: Path) -> float:
    return seconds(studio.add_project, {path.stem: path.read_bytes() for path in photos.iterdir()})


def their_rows(studio: LabelStudio, table: Path, count: int, *, annotated: bool) -> float:
    """It takes a CSV file's label only as text beside the task. As a label, that has to come as an annotation."""
    project = studio.ask("POST", "/api/projects/", json={"title": "Rows", "label_config": FORM})["id"]
    rows = [line.split(",") for line in table.read_text().splitlines()[1:]]
    if annotated:
        choice = {"from_name": "verdict", "to_name": "photo", "type": "choices"}
        results = [(f"/{file}", [choice | {"value": {"choices": [said]}}]) for file, said in rows]
        sent: dict[str, object] = {
            "json": [{"data": {"image": file}, "annotations": [{"result": result}]} for file, result in results]
        }
    else:
        sent = {"files": {"rows.csv": ("rows.csv", "\n".join(["image,label", *(f"/{a},{b}" for a, b in rows)]))}}
    start = time.perf_counter()
    assert studio.ask("POST", f"/api/projects/{project}/import", **sent)["task_count"] == count
    return time.perf_counter() - start


def compare(folder: Path, program: Path, photo_count: int, side: int, row_count: int, runs: int) -> None:
    large, small = write_photos(folder / "large", photo_count, side), write_photos(folder / "small", row_count, 32)
    table, times = write_table(folder / "labels.csv", row_count), []
    with running(program) as studio:
        their_photos(studio, write_photos(folder / "warm-up", 3, 32))
        for run in range(runs):
            own = ours(folder / f"photos {run}", large), ours(folder / f"rows {run}", small, table)
            rows = (their_rows(studio, table, row_count, annotated=kind) for kind in (False, True))
            times.append((*own, their_photos(studio, large), *rows))
    our_photos, our_rows, photos, plain, annotated = map(median, zip(*times, strict=True))
    lines = [
        Row(f"{photo_count:,} photos of {side} x {side}", our_photos, photos, faster=1),
        Row(f"{row_count:,} label rows, theirs as CSV with no annotations", our_rows, plain, faster=2),
        Row(f"{row_count:,} label rows, theirs as JSON with annotations", our_rows, annotated, faster=2),
    ]
    print_table(f"Import, median of {runs}", "Label Studio", lines)


def run_command(*arguments: object) -> tuple[float, float]:
    """Seconds with start-up, and peak memory in MiB, sampled every 10 ms."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "labeltool", *map(str, arguments)], stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert process.returncode == 0, arguments
    return time.perf_counter() - start, peak / 2**20


def growth(folder: Path, counts: Sequence[int]) -> None:
    print(f"CPU: {cpu_name()}\nphotos,command,seconds,peak_mib")
    for count in counts:
        here = create_workspace(folder / str(count) / "workspace", "crops").folder.parent
        commands: dict[str, list[object]] = {
            "import photos": ["import", write_photos(here / "photos", count, 32)],
            "import labels": ["import", "--labels", write_table(here / "labels.csv", count)],
            **{f"export {name}": ["export", here / name] for name in ("out.csv", "out.xlsx", "folders")},
            "verify": ["verify"],
            "backup": ["backup", here / "backup.zip"],
            "restore": ["restore", here / "backup.zip", here / "restored"],
        }
        for name, arguments in commands.items():
            taken, peak = run_command("-w", here / "workspace", *arguments)
            print(f"{count},{name},{taken:.1f},{peak:.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--label-studio", type=Path, help="its program")
    which.add_argument("--growth", type=int, nargs="+", metavar="PHOTOS")
    parser.add_argument("--photos", type=int, default=300)
    parser.add_argument("--side", type=int, default=1024, help="of the photos, in pixels")
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=5)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if asked.growth:
            growth(Path(folder), asked.growth)
        else:
            compare(Path(folder), asked.label_studio, asked.photos, asked.side, asked.rows, asked.runs)


if __name__ == "__main__":
    main()
