"""Photos and labels for tests."""

import numpy as np

from labeltool.records import Answer
from labeltool.rig.simulator import draw_specimen, photograph
from labeltool.store import arrivals, evidence, photos, specimens
from labeltool.store.arrivals import Filing
from labeltool.vision.decode import encode_jpeg, encode_png
from labeltool.workflow import label


def tiny_png(seed):
    return encode_png(np.random.default_rng(seed).integers(40, 200, (24, 32, 3), dtype=np.uint8))


def write_tiny(folder, names, first_seed=0):
    for seed, name in enumerate(names, first_seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(tiny_png(seed))
    return folder


def write_cartridges(folder, count, *, labelled=True):
    """Return their label table. Every fifth is a test photo."""
    folder.mkdir(parents=True)
    lines = ["file,label,split"]
    for number in range(count):
        rng = np.random.default_rng(1000 + number)
        specimen = draw_specimen(rng, faults=False)
        (folder / f"{number:03}.jpg").write_bytes(encode_jpeg(photograph(specimen, rng)))
        lines.append(f"{number:03}.jpg,{specimen.verdict if labelled else ''},{'train' if number % 5 else 'test'}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


def add(workspace, seed, **filing):
    original = photos.keep_original(workspace, tiny_png(seed))
    return arrivals.add_photo(workspace, original, Filing(f"{seed}.png", **filing))[0]


def say(workspace, photo, verdict=None, **fields):
    fields.setdefault("reason", "Misread" if fields.get("source") == "review" else None)
    answer = Answer(**{"photo_id": photo.id, "person": "tester", "source": "label", "verdict": verdict} | fields)
    label.record(workspace, answer)
    return answer


def specimen_of(workspace, photo):
    return specimens.get(workspace, photos.get(workspace, photo.id).specimen_id)


def verdict_of(workspace, photo):
    found = specimen_of(workspace, photo).label
    return found and found.verdict


def verdicts(workspace):
    """By file name."""
    return {photo.name: one.label and one.label.verdict for one in specimens.every(workspace) for photo in one.photos}


def forget_the_pass(workspace):
    """As if no model had passed the gate yet."""
    workspace.db.run("DELETE FROM settings WHERE name = ?", [evidence.FIRST_PASS_SETTING])
