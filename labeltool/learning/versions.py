"""From a workspace's labels to a model version, and from a version back to its network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import safetensors.torch

from labeltool.errors import LabeltoolError
from labeltool.learning.explain import explain
from labeltool.learning.export import export
from labeltool.learning.lessons import SEED, Classroom, Lesson, chance_of_abnormal
from labeltool.learning.network import Network
from labeltool.records import Method, Progress, now, staged, unheard
from labeltool.resources import shared_cache
from labeltool.store import photos, specimens, versions
from labeltool.store.bundle import BACKBONE, GRAPH, REFERENCE, WEIGHTS, Bundle, Manifest, digest_of
from labeltool.store.workspace import Workspace
from labeltool.workflow.preparing import prepared, preparer_for

UNSURE_BETWEEN = (0.3, 0.7)
SAMPLES_A_CLASS = 2
BLURRED_BELOW = 0.6
"""Of the sharpness of the softest training photos."""


@dataclass(frozen=True)
class Draft:
    """A version that has not yet been stored."""

    manifest: Manifest
    files: dict[str, bytes]


def train(classroom: Classroom, progress: Progress) -> Draft:
    """Learn from every usable label outside the test set."""
    workspace = classroom.workspace
    labelled = specimens.labelled(workspace, "train")
    lessons = classroom.lessons(labelled, staged(progress, 0, 0.3))
    if not lessons:
        problem = prepared(workspace, labelled[0].photos[0]).problem if labelled else "Label some first."
        raise LabeltoolError(f"No labelled photo outside the test set can be used. {problem}")
    network = classroom.fitted(lessons, staged(progress, 0.3, 0.85))
    classroom.look_at(specimens.labelled(workspace, "test"), staged(progress, 0.85, 0.95))
    progress(0.95, "Packing the model")
    return _draft(classroom, versions.next_name(workspace), network, lessons, len(labelled))


def chart_alone(classroom: Classroom) -> Draft:
    return _draft(classroom, versions.CHART, classroom.new_network(), [], 0)


def warm_up(classroom: Classroom) -> None:
    """Trace the network and load the explainers now, so that nobody waits for either later."""
    network = classroom.new_network()
    _graph(classroom, network)
    grey = np.full((*classroom.shape, 3), 128, np.uint8)
    for method in (Method.IG, Method.GRADCAM_PP):
        explain(network, classroom.backbone.features(grey) if classroom.backbone else grey, method)


def load_network(workspace: Workspace, bundle: Bundle) -> Network:
    network = Classroom(workspace.pinned(bundle.setup()), bundle.manifest.recipe, unheard).new_network()
    network.load_state_dict(safetensors.torch.load(bundle.read(WEIGHTS)))
    return network


def _graph(classroom: Classroom, network: Network) -> bytes:
    return export(network, classroom.shape, shared_cache() / "graphs")


def _draft(classroom: Classroom, name: str, network: Network, lessons: Sequence[Lesson], labelled: int) -> Draft:
    workspace = classroom.workspace
    weights = {key: tensor.contiguous() for key, tensor in network.state_dict().items()}
    files = {WEIGHTS: safetensors.torch.save(weights), GRAPH: _graph(classroom, network)}
    if classroom.backbone:
        files[BACKBONE] = classroom.backbone.graph
    samples = {}
    if workspace.reference:
        files[REFERENCE] = workspace.reference
        if (seen := preparer_for(workspace).prepare(workspace.reference)).regions:
            samples[REFERENCE] = chance_of_abnormal(network, [seen.pixels])
    for number, lesson in enumerate(_samples(lessons), 1):
        sample = f"sample-{number}{lesson.photo.suffix}"
        files[sample] = photos.read_original(workspace, lesson.photo)
        samples[sample] = chance_of_abnormal(network, [lesson.example.pixels])
    label_ids = tuple(sorted({lesson.label.id for lesson in lessons}))
    manifest = Manifest(
        name=name,
        created_at=now(),
        recipe=classroom.recipe,
        profile=workspace.profile,
        seed=SEED,
        label_ids=label_ids,
        spoiled=labelled - len(label_ids),
        course=network.course,
        unsure_between=UNSURE_BETWEEN,
        least_sharpness=_least_sharpness(workspace, lessons),
        samples=samples,
        files={file: digest_of(data) for file, data in files.items()},
    )
    return Draft(manifest, files)


def _least_sharpness(workspace: Workspace, lessons: Sequence[Lesson]) -> float:
    """Blur hides a defect. A reference photo has its own test for it, and pad tiles have no detail to judge by."""
    if workspace.reference or workspace.profile.pads:
        return 0
    return BLURRED_BELOW * float(np.percentile([lesson.sharpness for lesson in lessons], 5))


def _samples(lessons: Sequence[Lesson]) -> list[Lesson]:
    by_class = ([one for one in lessons if one.example.abnormal == abnormal] for abnormal in (False, True))
    return [lesson for members in by_class for lesson in members[:SAMPLES_A_CLASS]]
