"""Write a small workspace with the installed release, for later ones to open: `python -m tests.workspaces.make ZIP`.

Beside the workspace, the zip has its photos, and what that release's `export` and `predict` printed.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from tests.serving import labeltool

PROFILE = """kind = "cartridge"
name = "One pad"
[[pads]]
name = "pH"
box = [8, 8, 32, 32]
levels = [{ name = "3", colour = "#d9542b", normal = false }, { name = "7", colour = "#7fa04f", normal = true }]
"""
COLOURS = {"abnormal": (217, 84, 43), "normal": (127, 160, 79)}


def write_photos(folder):
    rng, lines = np.random.default_rng(0), ["file,label,specimen,split,pH"]
    for number in range(24):
        verdict = list(COLOURS)[number % 2]
        pixels = rng.normal(60, 2, (48, 48, 3))
        pixels[8:40, 8:40] += rng.normal(COLOURS[verdict], 5) - 60
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.jpg")
        level = {"abnormal": 3, "normal": 7}[verdict] if number < 6 else ""
        lines.append(f"{number}.jpg,{verdict * (number < 22)},S{number},{'train' if number % 5 else 'test'},{level}")
    (folder / "labels.csv").write_text("\n".join(lines))
    (folder / "corrections.csv").write_text("file,label\n8.jpg,unreadable\n")
    (folder / "profile.toml").write_text(PROFILE)


def add_later_records(folder):
    """What the commands cannot make."""
    from datetime import date

    from labeltool.store import photos
    from labeltool.store.workspace import Workspace
    from labeltool.workflow import local_rig
    from labeltool.workflow.access import people
    from labeltool.workflow.lab import capture, lots
    from labeltool.workflow.push import push
    from labeltool.workflow.trust import review
    from tests.specimens import say

    workspace = Workspace(folder / "lab")
    local_rig.use_camera(workspace, str(folder / "photos"))
    push(workspace, "v1", override=True, reason="For the fixture")
    lots.set_mode(workspace, "lots")
    lots.open_lot(workspace, "L1", date(2099, 1, 1))
    capture.capture(workspace)
    local_rig.stop(workspace)
    workspace.set_setting(local_rig.CAMERA_SETTING, "")
    say(workspace, photos.get(workspace, 10), "unreadable", source="review", shown_version="v1")
    review.bring_up_to_date(workspace, "v1")
    people.make_administrator(workspace, "Administrator", "a fixture's password")
    workspace.db.run("DELETE FROM jobs")
    workspace.db.value("PRAGMA wal_checkpoint(TRUNCATE)")


def main(archive):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "photos").mkdir()
        write_photos(folder / "photos")
        labeltool("init", "lab", "--profile", "photos/profile.toml", cwd=folder)
        for command in (
            "import --labels photos/labels.csv",
            "import --labels photos/corrections.csv",
            "train",
            "train --recipe colour-reader",
        ):
            labeltool("-w", "lab", *command.split(), cwd=folder)
        add_later_records(folder)
        labeltool("-w", "lab", "export", "export.csv", cwd=folder)
        for version in ("v1", "v2"):
            said = labeltool("-w", "lab", "predict", "photos", "--version", version, cwd=folder).stdout
            (folder / f"{version}.csv").write_text(said)
        for passing in ("cache", "rig"):
            shutil.rmtree(folder / "lab" / passing, ignore_errors=True)
        shutil.make_archive(Path(archive).with_suffix(""), "zip", folder)


if __name__ == "__main__":
    main(sys.argv[1])
