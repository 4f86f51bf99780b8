"""From a workspace's labels to a model version, and from a version back to its network."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pandas as pd
import safetensors.torch

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.learning.explain import explain
from labeltool.learning.export import export
from labeltool.learning.lessons import SEED, Classroom, Lesson, chance_of_abnormal
from labeltool.learning.network import Network
from labeltool.records import Call, Method, ModelInput, Progress, Specimen, now, staged, unheard
from labeltool.resources import shared_cache
from labeltool.rig.classifier import probability, verdict_for
from labeltool.stats.calibration import NARROWEST_BAND, fit_slope, unsure_band
from labeltool.store import labels, photos, rules, specimens, versions
from labeltool.store.bundle import BACKBONE, GRAPH, LESSONS, REFERENCE, WEIGHTS, Bundle, Manifest, digest_of
from labeltool.store.workspace import Workspace
from labeltool.workflow import retrain
from labeltool.workflow.preparing import prepared, preparer_for

SAMPLES_A_CLASS = 2
BLURRED_BELOW = 0.6
"""Of the sharpness of the softest training photos."""


@dataclass(frozen=True)
class Draft:
    """A version that has not yet been stored."""

    manifest: Manifest
    files: dict[str, bytes]
    held_out: dict[int, Call] = field(default_factory=dict)


def train(classroom: Classroom, progress: Progress) -> Draft:
    """Learn from every usable label outside the test set."""
    workspace = classroom.workspace
    labelled = specimens.labelled(workspace, "train")
    lessons = classroom.lessons(labelled, staged(progress, 0, 0.3))
    if not lessons:
        problem = prepared(workspace, labelled[0].photos[0]).problem if labelled else "Label some first."
        raise LabeltoolError(f"No labelled photo outside the test set can be used. {problem}")
    spoiled = len(labelled) - len({lesson.label.id for lesson in lessons})
    return _taught(classroom, lessons, spoiled, rules.load(workspace).miss_rate, progress)


def train_again(workspace: Workspace, version: str, progress: Progress) -> Draft:
    """With the recipe, profile, photos and labels that the version had, whatever has changed since."""
    bundle = versions.bundle(workspace, version)
    classroom = classroom_of(workspace, bundle, progress)
    taught = taught_to(workspace, bundle)
    lessons = classroom.lessons(taught, staged(progress, 0, 0.3))
    if len(lessons) < len(taught):
        raise LabeltoolError(f"Some photos that {version} learned from are missing or damaged. Run `labeltool verify`.")
    assert bundle.manifest.miss_rate is not None
    return _taught(classroom, lessons, bundle.manifest.spoiled, bundle.manifest.miss_rate, progress)


def classroom_of(workspace: Workspace, bundle: Bundle, progress: Progress = unheard) -> Classroom:
    return Classroom(workspace.pinned(bundle.setup()), bundle.manifest.recipe, progress)


def taught_to(workspace: Workspace, bundle: Bundle) -> list[Specimen]:
    """Each photo that the version learned from, as a specimen with the label and the family that it had then."""
    taught = []
    for photo_id, label_id, family in json.loads(bundle.read(LESSONS)):
        photo, (label,) = photos.get(workspace, photo_id), labels.with_ids(workspace, [label_id])
        taught.append(Specimen(label_id, None, None, "train", family, (photo,), label))
    return taught


def chart_alone(classroom: Classroom) -> Draft:
    network = classroom.new_network()
    return _draft(classroom, network, [], manifest_for(classroom, versions.CHART, network, [], None))


def warm_up(classroom: Classroom) -> None:
    """Trace the network and load the explainers now, so that nobody waits for either later."""
    network = classroom.new_network()
    _graph(classroom, network)
    grey = np.full((*classroom.shape, 3), 128, np.uint8)
    for method in (Method.IG, Method.GRADCAM_PP):
        explain(network, classroom.backbone.features(grey) if classroom.backbone else grey, method)


def load_network(workspace: Workspace, bundle: Bundle) -> Network:
    network = classroom_of(workspace, bundle).new_network()
    network.load_state_dict(safetensors.torch.load(bundle.read(WEIGHTS)))
    return network


def _graph(classroom: Classroom, network: Network) -> bytes:
    return export(network, classroom.shape, shared_cache() / "graphs")


def manifest_for(
    classroom: Classroom, name: str, network: Network, lessons: Sequence[Lesson], miss_rate: float | None
) -> Manifest:
    """All that turns the network's outputs into verdicts, set by these lessons alone. It names no files yet."""
    slope, band = 1.0, NARROWEST_BAND
    if miss_rate is not None:
        worst = _held_out_logits(network, lessons).groupby(lambda row: lessons[row].label.id).max()
        logits, abnormal = worst.logit.to_numpy(), worst.abnormal.to_numpy(bool)
        slope = fit_slope(logits, abnormal)
        low, high = unsure_band(slope * logits, abnormal, miss_rate, spare=network.spare)
        band = min(low, network.highest_normal), high
    return Manifest(
        name=name,
        created_at=now(),
        recipe=classroom.recipe,
        profile=classroom.workspace.profile,
        seed=SEED,
        label_ids=tuple(sorted({lesson.label.id for lesson in lessons})),
        spoiled=0,
        course=network.course,
        slope=slope,
        miss_rate=miss_rate,
        unsure_between=band,
        least_sharpness=_least_sharpness(classroom.workspace, lessons),
        samples={},
        files={},
    )


def _held_out_logits(network: Network, lessons: Sequence[Lesson]) -> pd.DataFrame:
    """`logit` and `abnormal`, by place among the lessons."""
    logits = np.full(len(lessons), np.nan) if network.held_out is None else network.held_out.astype(float)
    return pd.DataFrame({"logit": logits, "abnormal": [one.example.abnormal for one in lessons]}).dropna()


def _taught(
    classroom: Classroom, lessons: Sequence[Lesson], spoiled: int, miss_rate: float, progress: Progress
) -> Draft:
    workspace, network = classroom.workspace, classroom.fitted(lessons, staged(progress, 0.3, 0.85))
    classroom.look_at(retrain.tested_specimens(workspace), staged(progress, 0.85, 0.95))
    progress(0.95, "Packing the model")
    manifest = manifest_for(classroom, versions.next_name(workspace), network, lessons, miss_rate)
    draft = _draft(classroom, network, lessons, manifest.model_copy(update={"spoiled": spoiled}))
    logits = _held_out_logits(network, lessons).logit
    scores = {lessons[row].photo.id: probability(manifest.slope * logit) for row, logit in logits.items()}
    unseen = {one: Call(verdict=verdict_for(manifest, score), score=score) for one, score in scores.items()}
    return replace(draft, held_out=unseen)


def _draft(classroom: Classroom, network: Network, lessons: Sequence[Lesson], manifest: Manifest) -> Draft:
    workspace = classroom.workspace
    weights = {key: tensor.contiguous() for key, tensor in network.state_dict().items()}
    files = {WEIGHTS: safetensors.torch.save(weights), GRAPH: _graph(classroom, network)}
    files[LESSONS] = json.dumps([(one.photo.id, one.label.id, one.example.family) for one in lessons]).encode()
    if classroom.backbone:
        files[BACKBONE] = classroom.backbone.graph
    if workspace.reference:
        files[REFERENCE] = workspace.reference
    samples = {}
    for file, photo, pixels in _samples(classroom, lessons):
        files[file], samples[file] = photo, chance_of_abnormal(network, [pixels], manifest.slope)
    digests = {file: digest_of(data) for file, data in files.items()}
    return Draft(manifest.model_copy(update={"samples": samples, "files": digests}), files)


def _least_sharpness(workspace: Workspace, lessons: Sequence[Lesson]) -> float:
    """Blur hides a defect. A reference photo has its own test for it, and pad tiles have no detail to judge by."""
    if workspace.reference or workspace.profile.pads:
        return 0
    return BLURRED_BELOW * float(np.percentile([lesson.sharpness for lesson in lessons], 5))


def _samples(classroom: Classroom, lessons: Sequence[Lesson]) -> Iterator[tuple[str, bytes, ModelInput]]:
    """Photos for the rig to check its scores on: a file name, the bytes, and what the rig will make of them."""
    workspace = classroom.workspace
    if workspace.reference and (seen := preparer_for(workspace).prepare(workspace.reference)).regions:
        yield REFERENCE, workspace.reference, seen.pixels
    by_class = (_readable(workspace, lessons, abnormal) for abnormal in (False, True))
    for number, (lesson, data) in enumerate((one for some in by_class for one in islice(some, SAMPLES_A_CLASS)), 1):
        # A lesson's tiles are shifted by its lot's chart, which does not travel with a sample.
        pixels = lesson.example.pixels if classroom.backbone else prepared(workspace, lesson.photo).pixels
        yield f"sample-{number}{lesson.photo.suffix}", data, pixels


def _readable(workspace: Workspace, lessons: Sequence[Lesson], abnormal: bool) -> Iterator[tuple[Lesson, bytes]]:
    """The cache can still teach from a photo whose file has since been damaged."""
    for lesson in lessons:
        if lesson.example.abnormal == abnormal:
            with suppress(BadPhotoError):
                yield lesson, photos.read_original(workspace, lesson.photo)
