"""An example workspace, with simulated photos and a simulated rig."""

from pathlib import Path

import numpy as np

from labeltool.errors import LabeltoolError
from labeltool.records import Answer, Progress, Verdict, unheard
from labeltool.rig.simulator import Specimen, draw_specimen, photograph
from labeltool.store import arrivals, labels, photos
from labeltool.store.arrivals import Filing
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import encode_jpeg
from labeltool.workflow.create import create_workspace
from labeltool.workflow.local_rig import CAMERA_SETTING, SIMULATOR
from labeltool.workflow.preparing import in_threads

DEMO_SETTING = "demo"
LABELLED = 160
UNLABELLED = 40
MISLABELLED = 3
"""So that there is a mistake to find in Review."""


def is_demo(workspace: Workspace) -> bool:
    return workspace.setting(DEMO_SETTING) is not None


def open_demo(folder: Path, profile: str, progress: Progress = unheard) -> Workspace:
    """Make it, or open it as it was left."""
    if Workspace.exists(folder):
        workspace = Workspace(folder)
        if not is_demo(workspace):
            raise LabeltoolError(f"{folder} is a real workspace, and the demo would put simulated photos in it.")
    else:
        workspace = create_workspace(folder, profile)
        workspace.set_setting(DEMO_SETTING, "unfilled")
    if workspace.setting(DEMO_SETTING) == "unfilled":
        _fill(workspace, progress)
    return workspace


def _fill(workspace: Workspace, progress: Progress) -> None:
    def make(number: int) -> tuple[Specimen, photos.Original]:
        rng = np.random.default_rng(number)
        specimen = draw_specimen(rng, faults=number >= LABELLED)
        return specimen, photos.keep_original(workspace, encode_jpeg(photograph(specimen, rng)))

    total, made = LABELLED + UNLABELLED, []
    for one in in_threads(make, range(total)):
        made.append(one)
        progress(len(made) / total, "Simulating photos")
    with workspace.db.writing():
        for number, (specimen, original) in enumerate(made):
            filing = Filing(f"simulated-{number + 1:03}.jpg", split="test" if number % 5 == 4 else "train")
            photo, _ = arrivals.add_photo(workspace, original, filing)
            if number < LABELLED:
                abnormal = (specimen.verdict == Verdict.ABNORMAL) != (number < MISLABELLED)
                verdict = Verdict.ABNORMAL if abnormal else Verdict.NORMAL
                labels.add(workspace, Answer(photo_id=photo.id, person="Simulator", source="import", verdict=verdict))
        workspace.set_setting(CAMERA_SETTING, SIMULATOR)
        workspace.set_setting(DEMO_SETTING, "filled")
