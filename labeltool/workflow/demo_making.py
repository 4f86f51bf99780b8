"""Make the example workspace, with simulated photos and a simulated rig."""

from pathlib import Path

import numpy as np

from labeltool.errors import LabeltoolError
from labeltool.records import Answer, Progress, Rgb, Verdict, unheard
from labeltool.rig.simulator import draw_screw, draw_specimen, photograph, photograph_screw
from labeltool.store import arrivals, labels, photos
from labeltool.store.arrivals import Filing
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import encode_jpeg
from labeltool.workflow.create import create_workspace
from labeltool.workflow.demo import DEMO_SETTING, camera_for, is_demo
from labeltool.workflow.local_rig import CAMERA_SETTING
from labeltool.workflow.preparing import in_threads
from labeltool.workflow.sorting import demo_line

LABELLED = {"cartridge": 160, "part": 130}
UNLABELLED = 40
MISLABELLED = {"cartridge": 3, "part": 0}
"""So that there is a mistake to find in Review."""


def open_demo(folder: Path, profile: str, progress: Progress = unheard) -> Workspace:
    """Make it, or open it as it was left."""
    if Workspace.exists(folder):
        workspace = Workspace(folder)
        if not is_demo(workspace):
            raise LabeltoolError(f"{folder} is a real workspace, and the demo would put simulated photos in it.")
    else:
        workspace = create_workspace(folder, profile)
        workspace.set_setting(DEMO_SETTING, "unfilled")
    demo_line.set_up(workspace)
    if workspace.setting(DEMO_SETTING) == "unfilled":
        _fill(workspace, progress)
    return workspace


def simulated(workspace: Workspace, number: int) -> tuple[Rgb, Verdict]:
    """The demo's photo of this number, counted from 0, and the truth about it."""
    rng, faults = np.random.default_rng(number), number >= LABELLED[workspace.profile.kind]
    if workspace.profile.kind == "part":
        screw = draw_screw(rng, faults=faults)
        return photograph_screw(screw, rng)[0], Verdict.UNREADABLE if screw.fault else screw.verdict
    specimen = draw_specimen(rng, faults=faults)
    return photograph(specimen, rng), Verdict.UNREADABLE if specimen.fault else specimen.verdict


def _fill(workspace: Workspace, progress: Progress) -> None:
    def make(number: int) -> tuple[photos.Original, Verdict]:
        scene, truth = simulated(workspace, number)
        return photos.keep_original(workspace, encode_jpeg(scene)), truth

    labelled, made = LABELLED[workspace.profile.kind], []
    for one in in_threads(make, range(labelled + UNLABELLED)):
        made.append(one)
        progress(len(made) / (labelled + UNLABELLED), "Simulating photos")
    with workspace.db.writing():
        for number, (original, truth) in enumerate(made):
            filing = Filing(f"simulated-{number + 1:03}.jpg", split="test" if number % 5 == 4 else "train")
            photo, _ = arrivals.add_photo(workspace, original, filing)
            if number < labelled:
                abnormal = (truth == Verdict.ABNORMAL) != (number < MISLABELLED[workspace.profile.kind])
                verdict = Verdict.ABNORMAL if abnormal else Verdict.NORMAL
                labels.add(workspace, Answer(photo_id=photo.id, person="Simulator", source="import", verdict=verdict))
        workspace.set_setting(CAMERA_SETTING, camera_for(workspace))
        workspace.set_setting(DEMO_SETTING, "filled")
