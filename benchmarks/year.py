"""A workspace as a busy lab's would be, made quickly: `python -m benchmarks.year FOLDER SPECIMENS`.

Each specimen has a capture and a result. Nine in ten have a label, reached through nine rows of labels and undos.
The photos are a few hundred simulated ones, already prepared, each with a number after its end to make it distinct.
So nothing about accuracy can be learned here. They take 13 GB at 100,000.
"""

import hashlib
from dataclasses import replace
from pathlib import Path

import click

from benchmarks.simulated import Cartridge, cartridges
from labeltool.records import Answer, Capture, Photo, Reading, now
from labeltool.store import arrivals, labels, photos, readings
from labeltool.store.arrivals import Filing
from labeltool.store.files import write_whole
from labeltool.store.photos import Original
from labeltool.store.workspace import Workspace
from labeltool.workflow import cache, pictures
from labeltool.workflow.create import create_workspace
from labeltool.workflow.preparing import in_threads, prepared

POOL, BATCH, UNDONE = 300, 1000, 4
PEOPLE = ("Technician A", "Technician B", "Technician C")


def build(folder: Path, count: int) -> Workspace:
    workspace = create_workspace(folder, "cartridge")
    workspace.set_setting("camera", "simulator")
    made = cartridges(range(POOL))
    pool = list(in_threads(lambda one: _stand_in(workspace, one), made))
    for start in range(0, count, BATCH):
        with workspace.db.writing():
            numbers = range(start, min(start + BATCH, count))
            said = [_add(workspace, number, *pool[number % POOL], made[number % POOL]) for number in numbers]
            labels.add(workspace, *(answer for answers in said for answer in answers))
    return workspace


def _stand_in(workspace: Workspace, cartridge: Cartridge) -> tuple[Original, Photo]:
    original = photos.keep_original(workspace, cartridge.jpeg)
    photo = Photo(0, original.sha256, original.info.suffix, "", original.info.width, original.info.height, 0)
    prepared(workspace, photo)
    pictures.thumbnail(workspace, photo)
    return original, photo


def _add(workspace: Workspace, number: int, original: Original, like: Photo, truth: Cartridge) -> list[Answer]:
    data = truth.jpeg + b"%d" % number
    sha256 = hashlib.sha256(data).hexdigest()
    own = Original(sha256, replace(original.info, picture_hash=sha256))
    photo, _ = arrivals.add_photo(workspace, own, Filing(f"{number}.jpg", f"S{number:06}"))
    write_whole(photos.path_of(workspace, photo), data, durable=False)
    for source, target in zip(*(_cached(workspace, one) for one in (like, photo)), strict=True):
        target.parent.mkdir(exist_ok=True)
        target.hardlink_to(source)
    reading = Reading(version="chart", verdict=truth.verdict, score=0.5)
    readings.add_capture(workspace, photo, Capture(uid=sha256, name=photo.name, captured_at=now(), reading=reading))
    if number % 10 == 9:
        return []
    given = [
        Answer(
            uid=f"{number:07}-{turn}",
            photo_id=photo.id,
            person=PEOPLE[number % 3],
            source="label",
            verdict=truth.verdict,
        )
        for turn in range(UNDONE + 1)
    ]
    undo = {"action": "undo", "verdict": None}
    return [*given, *(one.model_copy(update=undo | {"uid": f"{one.uid}u", "undoes": one.uid}) for one in given[:-1])]


def _cached(workspace: Workspace, photo: Photo) -> list[Path]:
    return [cache.path_for(workspace, kind, photo) for kind in ("prepared", "thumbnail")]


@click.command()
@click.argument("folder", type=Path)
@click.argument("specimens", type=int)
def main(folder: Path, specimens: int) -> None:
    build(folder, specimens)


if __name__ == "__main__":
    main()
