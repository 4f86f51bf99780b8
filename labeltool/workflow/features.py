"""What a model takes in for each stored photo: its prepared pixels or, with a backbone, their cached features."""

from collections.abc import Sequence
from pathlib import Path

from labeltool.records import ModelInput, Photo, Prepared, Progress, unheard
from labeltool.rig.backbone import Backbone
from labeltool.store import lots
from labeltool.store.workspace import Workspace
from labeltool.vision.lots import as_on_chart
from labeltool.workflow import cache
from labeltool.workflow.preparing import prepare_missing, prepared


def model_input(workspace: Workspace, backbone: Backbone | None, photo: Photo, seen: Prepared) -> ModelInput:
    seen = as_on_chart(seen, workspace.profile, lots.chart_of(workspace, photo))
    if backbone is None:
        return seen.pixels
    if found := cache.load(_path(workspace, backbone, photo)):
        return found[0]
    features = backbone.features(seen.pixels)
    if seen.regions:
        cache.save(_path(workspace, backbone, photo), features, {})
    return features


def compute_missing(
    workspace: Workspace, backbone: Backbone | None, wanted: Sequence[Photo], progress: Progress = unheard
) -> None:
    if backbone is None:
        prepare_missing(workspace, wanted, progress)
        return
    missing = [photo for photo in wanted if not _path(workspace, backbone, photo).is_file()]
    for done, photo in enumerate(missing):
        progress(done / len(missing), f"Looking at photo {done + 1} of {len(missing)}")
        if (seen := prepared(workspace, photo)).regions:
            model_input(workspace, backbone, photo, seen)


def is_ready(workspace: Workspace, backbone: Backbone | None, photo: Photo) -> bool:
    """Whether its input can be had without running the backbone."""
    return backbone is None or _path(workspace, backbone, photo).is_file()


def _path(workspace: Workspace, backbone: Backbone, photo: Photo) -> Path:
    return cache.path_for(workspace, f"features-{backbone.digest[:16]}", photo)
