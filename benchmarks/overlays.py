"""Both of Review's overlays for a photo that was never explained: `python -m benchmarks.overlays`.

They are fetched together from the running app, as Review does, and the clock stops when both PNG files have arrived.
The photos are abnormal, so that there is something to draw. The peer takes a turn after each photo: Captum's 50-step
Integrated Gradients alone, on ConvNet3_4, with nothing drawn or sent.
"""

import argparse
import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from urllib.parse import quote

import httpx
import torch
from captum.attr import IntegratedGradients

from benchmarks import convnet
from benchmarks.simulated import cartridges, warm_app, workspace_of
from benchmarks.timing import Row, print_table, seconds
from labeltool.records import Method
from tests.serving import labeltool

TARGET = 2
LABELLED = 60
METHODS = (Method.IG, Method.GRADCAM_PP)
PAUSE_S = 0.2
"""Between turns, because torch's threads spin for a while after their work and would slow the other side."""


def measure(count: int) -> tuple[list[float], list[float]]:
    """The seconds for each photo: ours, and Captum's."""
    new = cartridges(range(LABELLED, LABELLED + count), abnormal=True)
    explainer, ours, theirs = IntegratedGradients(convnet.convnet3_4().eval()), [], []
    _captum(explainer)
    with workspace_of(train=cartridges(range(LABELLED)), test=new) as workspace:
        labeltool("-w", workspace.folder, "train")
        with warm_app(workspace) as app, httpx.Client(trust_env=False, timeout=60) as client:
            for photo in new:
                url = f"{app.url}/api/{workspace.uid}/photos/{hashlib.sha256(photo.jpeg).hexdigest()}/v1"
                time.sleep(PAUSE_S)
                ours.append(seconds(fetch_both, client, url))
                time.sleep(PAUSE_S)
                theirs.append(seconds(_captum, explainer))
    return ours, theirs


def fetch_both(client: httpx.Client, url: str) -> None:
    with ThreadPoolExecutor(len(METHODS)) as pool:
        for reply in pool.map(client.get, [f"{url}/{quote(method)}.png" for method in METHODS]):
            reply.raise_for_status()


def _captum(explainer: IntegratedGradients) -> None:
    explainer.attribute(torch.rand(1, *convnet.INPUT), target=1, n_steps=50)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=20, help="different photos to time")
    ours, theirs = measure(parser.parse_args().photos)
    rows = [
        Row(f"median of {len(ours)}", median(ours), median(theirs), faster=TARGET),
        Row("first", ours[0], median(theirs)),
        Row("slowest", max(ours), median(theirs)),
    ]
    print_table("Integrated Gradients and Grad-CAM++ of a new photo, over HTTP", "Captum's IG alone", rows)


if __name__ == "__main__":
    main()
