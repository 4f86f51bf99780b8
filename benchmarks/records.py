"""How the Records page's searches grow with the number of specimens.

python -m benchmarks.records 1000 100000
"""

import argparse
import random
import tempfile
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.timing import cpu_name, seconds
from labeltool.records import Answer, Capture, Reading, Verdict
from labeltool.store import arrivals, audit, labels, lots, photos, readings, results
from labeltool.store.arrivals import Filing
from labeltool.store.results import Search
from labeltool.store.tickets import Ticket
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import encode_png
from labeltool.workflow.create import create_workspace
from labeltool.workflow.lab import records

A_DAY = 100
A_LOT = 2000
PEOPLE = ("a", "b", "c", "d", "e")
RUNS = 9


def fill(workspace: Workspace, count: int) -> None:
    """Rows only: a search reads no photo. One specimen in fifty is left unconfirmed."""
    rng, blank = random.Random(0), photos.keep_original(workspace, encode_png(np.zeros((32, 32, 3), np.uint8)))
    with workspace.db.writing():
        for number in range(count):
            if number % A_LOT == 0:
                lot = lots.add(workspace, f"L{number}", None, None)
            original = photos.Original(f"{number:064x}", replace(blank.info, picture_hash=str(number)))
            photo, _ = arrivals.add_photo(workspace, original, Filing("shot.png", f"S-{number:06}"))
            person, verdict = rng.choice(PEOPLE), Verdict.ABNORMAL if rng.random() < 0.1 else Verdict.NORMAL
            at = datetime.now(UTC) - timedelta(days=(count - 1 - number) / A_DAY)
            reading = Reading(version=f"v{lot.id}", verdict=verdict, score=0.5)
            ticket = Ticket(operator=person, lot_id=lot.id).model_dump_json()
            taken = Capture(uid=str(number), name="", captured_at=at.isoformat(), reading=reading, ticket=ticket)
            readings.add_capture(workspace, photo, taken)
            audit.note(workspace, "signed in")
            if number % 50:
                labels.add(workspace, Answer(photo_id=photo.id, person=person, source="capture", verdict=verdict))


def searches(workspace: Workspace) -> dict[str, Callable[[], object]]:
    day = date.today() - timedelta(days=5)
    asked = {
        "no filter": Search(),
        "one ID": Search(text="s-000123"),
        "the start of every ID": Search(text="S"),
        "a day": Search(days=(day, day)),
        "a person": Search(person="a"),
        "a verdict": Search(verdict=Verdict.ABNORMAL),
        "a lot": Search(lot_id=1),
        "a version": Search(version="v1"),
        "all but the ID": Search(None, (day, day), "a", Verdict.NORMAL, 1, "v1"),
    }
    return {name: partial(records.search, workspace, search) for name, search in asked.items()} | {
        "the filters' lists": lambda: (results.people(workspace), results.versions(workspace)),
        "one specimen's record": partial(records.dossier, workspace, 1),
        "the audit log": partial(records.audit_log, workspace, audit.Search()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specimens", type=int, nargs="+")
    print(f"CPU: {cpu_name()}\nspecimens,search,median_ms")
    for count in parser.parse_args().specimens:
        with tempfile.TemporaryDirectory() as folder:
            workspace = create_workspace(Path(folder), "crops")
            fill(workspace, count)
            for name, search in searches(workspace).items():
                print(f"{count},{name},{1000 * median(seconds(search) for _ in range(RUNS)):.1f}", flush=True)


if __name__ == "__main__":
    main()
