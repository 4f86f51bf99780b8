"""Retraining, overlays and the rig's verdict on real screws: `python -m benchmarks.parts_speed VENV`.

VENV holds anomalib. 400 of the 480 photos train, and the rest are test photos. VGG16's retrain is worked out from one
timed step, times its 1,200.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import httpx
import pandas as pd
import timm
import torch
from captum.attr import IntegratedGradients
from pytorch_grad_cam import GradCAMPlusPlus
from torch import nn

from benchmarks.overlays import fetch_both
from benchmarks.retraining import time_retrains
from benchmarks.simulated import warm_app
from benchmarks.timing import Row, print_table, seconds
from labeltool.rig.classifier import Classifier
from labeltool.store import photos, specimens, versions
from labeltool.store.workspace import Workspace
from labeltool.workflow.preparing import prepared
from tests.serving import labeltool

TRAINING = 400
VGG_STEPS = 1200
PHOTOS = 10


def measure(data: Path, venv: Path) -> list[Row]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        workspace = _screws(data, Path(scratch))
        tested = specimens.labelled(workspace, "test")
        bad = [one.photos[0] for one in tested if one.label and one.label.verdict == "abnormal"][:PHOTOS]
        with warm_app(workspace) as app, httpx.Client(trust_env=False, timeout=60) as client:
            training = specimens.photos_of(specimens.labelled(workspace, "train"))
            retrains = time_retrains(app, workspace, sum(not prepared(workspace, one).problem for one in training))
            urls = [f"{app.url}/api/{workspace.uid}/photos/{photo.sha256}/v1" for photo in bad]
            overlays = [seconds(fetch_both, client, url) for url in urls]
        read = Classifier(versions.bundle(workspace, "v1")).read
        verdicts = [seconds(read, photos.read_original(workspace, one.photos[0])) for one in tested[: 3 * PHOTOS]]
    step, explaining = _vgg16()
    return [
        Row("Retrain, against VGG16", median(retrains), step * VGG_STEPS, faster=1500),
        Row("Both overlays, against VGG16", median(overlays), explaining, faster=20),
        Row("Photo to verdict, against PatchCore", median(verdicts), _patchcore(venv), faster=6),
    ]


def _screws(data: Path, folder: Path) -> Workspace:
    table = pd.read_csv(data / "mvtec-screw" / "labels.csv", usecols=["file", "label"])
    table["file"] = [(data / "mvtec-screw" / file).resolve() for file in table.file]
    table["split"] = ["train" if row < TRAINING else "test" for row in range(len(table))]
    table.to_csv(folder / "labels.csv", index=False)
    labeltool("init", folder / "workspace", "--profile", "screw")
    labeltool("-w", folder / "workspace", "import", "--labels", folder / "labels.csv")
    return Workspace(folder / "workspace")


def _vgg16() -> tuple[float, float]:
    """The seconds for a training step of 16, and for Captum's 50-step IG plus Grad-CAM++."""
    features = timm.create_model("vgg16").get_submodule("features")
    network = nn.Sequential(features, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(512, 2))
    optimiser, pictures = torch.optim.AdamW(network.parameters()), torch.rand(16, 3, 224, 224)

    def step() -> None:
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(pictures), torch.arange(16) % 2).backward()
        optimiser.step()

    def explain() -> None:
        IntegratedGradients(network).attribute(pictures[:1], target=1, n_steps=50, internal_batch_size=16)
        with GradCAMPlusPlus(network, [features]) as cam:
            cam(pictures[:1], targets=None)

    return min(seconds(step) for _ in range(2)), seconds(explain)


def _patchcore(venv: Path) -> float:
    command: list[str | Path] = [venv / "bin" / "python", "-P", Path(__file__).with_name("patchcore.py")]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path)
    venv = parser.parse_args().venv
    if not os.environ.get("LABELTOOL_DATA"):
        parser.error("set LABELTOOL_DATA to the folder that holds mvtec-screw")
    print_table("Parts, medians", "Peer", measure(Path(os.environ["LABELTOOL_DATA"]), venv))


if __name__ == "__main__":
    main()
