"""Check a version's explanations: are they on target, and does the highlighted area really carry the score?"""

import numpy as np
import torch

from labeltool.learning.explain import explain
from labeltool.learning.network import Network, to_tensor
from labeltool.records import Attribution, Method, ModelInput, Photo, Progress
from labeltool.store import findings, map_checks, specimens
from labeltool.store.map_checks import MapCheck
from labeltool.store.workspace import Workspace
from labeltool.vision import overlay
from labeltool.workflow import predict
from labeltool.workflow.explain import Explanation, evidence_of, seen_by

AUDITED = 200
"""Specimens a version."""
HIGHLIGHT = 0.25
"""The highlighted area is where the map is over this share of its peak."""
RANDOM_AREAS = 4


def audit_maps(workspace: Workspace, version: str, network: Network, progress: Progress) -> bool:
    """Return whether any was newly found off target."""
    chosen = specimens.load(workspace, findings.with_evidence(workspace, version, count=AUDITED))
    said = predict.read_stored(workspace, version, specimens.photos_of(chosen), progress)
    done = {check.photo_id for check in map_checks.of(workspace, version)}
    wanted = [photo for one in chosen if (photo := predict.worst_view(one, said)).id not in done]
    astray = False
    for number, photo in enumerate(wanted):
        progress(number / len(wanted), f"Checking explanation {number + 1} of {len(wanted)}")
        if check := _check(workspace, version, network, photo):
            map_checks.add(workspace, version, check)
            astray |= check.off_target
    return astray


@torch.no_grad()
def falls(network: Network, pixels: ModelInput, found: Attribution, seed: int) -> tuple[float, float]:
    """How far the logit falls when the highlighted area is made normal, and on average when that area is moved."""
    picture, rng = to_tensor(pixels[None]), np.random.default_rng(seed)
    area = found.values > HIGHLIGHT * found.values.max()
    areas = [area, *(np.roll(area, tuple(rng.integers(area.shape)), (0, 1)) for _ in range(RANDOM_AREAS))]
    baseline, before = network.baseline(picture), float(network.logit(picture))
    after = [float(network.logit(torch.where(torch.from_numpy(one), baseline, picture))) for one in areas]
    return before - after[0], before - float(np.mean(after[1:]))


def _check(workspace: Workspace, version: str, network: Network, photo: Photo) -> MapCheck | None:
    seen, pixels = seen_by(workspace, version, photo)
    if not seen.regions:
        return None
    found = explain(network, pixels, Method.GRADCAM_PP)
    if overlay.is_empty(found):
        return MapCheck(photo.id, empty=True, off_target=False, fall=0, random_fall=0)
    evidence = evidence_of(workspace, version, photo, Explanation.over(found, seen))
    return MapCheck(photo.id, False, evidence.off_target, *falls(network, pixels, found, photo.id))
