"""From a workspace's labels to a model version, and from a version back to its network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import safetensors.torch

from labeltool.errors import LabeltoolError
from labeltool.learning.explain import explain
from labeltool.learning.export import export
from labeltool.learning.network import Network, score
from labeltool.learning.networks import build
from labeltool.recipes import Recipe, default_recipe
from labeltool.records import Example, Label, Method, Photo, Progress, Verdict, now
from labeltool.resources import shared_cache
from labeltool.rig.classifier import probability
from labeltool.store import photos, specimens, versions
from labeltool.store.bundle import GRAPH, REFERENCE, WEIGHTS, Bundle, Manifest, digest_of
from labeltool.store.workspace import Workspace
from labeltool.workflow.preparing import prepare_missing, prepared, preparer_for

SEED = 0
UNSURE_BETWEEN = (0.3, 0.7)
SAMPLES_A_CLASS = 2


@dataclass(frozen=True)
class Lesson:
    """A training example, and where it came from."""

    example: Example
    photo: Photo
    label: Label


@dataclass(frozen=True)
class Draft:
    """A version that has not yet been stored."""

    manifest: Manifest
    files: dict[str, bytes]


def train(workspace: Workspace, recipe: Recipe, progress: Progress) -> Draft:
    """Learn from every usable label outside the test set."""
    network = _build(workspace, recipe)
    lessons, spoiled = _lessons(workspace, _stage(progress, 0, 0.3))
    network.fit([lesson.example for lesson in lessons], seed=SEED, progress=_stage(progress, 0.3, 0.9))
    progress(0.9, "Packing the model")
    return _draft(workspace, versions.next_name(workspace), recipe, network.eval(), lessons, spoiled)


def chart_alone(workspace: Workspace) -> Draft:
    recipe = default_recipe(workspace.profile)
    return _draft(workspace, versions.CHART, recipe, _build(workspace, recipe), [], 0)


def warm_up(workspace: Workspace) -> None:
    """Trace the default network and load the explainers now, so that nobody waits for either later."""
    network = _build(workspace, default_recipe(workspace.profile))
    _graph(workspace, network)
    for method in (Method.IG, Method.GRADCAM_PP):
        explain(network, np.full((*preparer_for(workspace).shape, 3), 128, np.uint8), method)


def load_network(workspace: Workspace, bundle: Bundle) -> Network:
    network = _build(workspace, bundle.manifest.recipe)
    network.load_state_dict(safetensors.torch.load(bundle.read(WEIGHTS)))
    return network


def _build(workspace: Workspace, recipe: Recipe) -> Network:
    return build(recipe, workspace.profile, preparer_for(workspace).shape)


def _graph(workspace: Workspace, network: Network) -> bytes:
    return export(network, preparer_for(workspace).shape, shared_cache() / "graphs")


def _lessons(workspace: Workspace, progress: Progress) -> tuple[list[Lesson], int]:
    """Also count the specimens that have no usable photo."""
    labelled = specimens.labelled(workspace, "train")
    prepare_missing(workspace, [photo for specimen in labelled for photo in specimen.photos], progress)
    lessons, problem = [], None
    for specimen in labelled:
        label = specimen.label
        assert label is not None
        for photo in specimen.photos:
            seen = prepared(workspace, photo)
            problem = seen.problem or problem
            if not seen.problem:
                example = Example(seen.pixels, label.verdict == Verdict.ABNORMAL, specimen.family, label.levels)
                lessons.append(Lesson(example, photo, label))
    if not lessons:
        raise LabeltoolError(f"No labelled photo outside the test set can be used. {problem or 'Label some first.'}")
    return lessons, len(labelled) - len({lesson.label.id for lesson in lessons})


def _draft(
    workspace: Workspace, name: str, recipe: Recipe, network: Network, lessons: Sequence[Lesson], spoiled: int
) -> Draft:
    weights = {key: tensor.contiguous() for key, tensor in network.state_dict().items()}
    files = {WEIGHTS: safetensors.torch.save(weights), GRAPH: _graph(workspace, network)}
    seen = {}
    if workspace.reference:
        files[REFERENCE], seen[REFERENCE] = workspace.reference, preparer_for(workspace).prepare(workspace.reference)
    for number, photo in enumerate(_sample_photos(lessons), 1):
        sample = f"sample-{number}{photo.suffix}"
        files[sample], seen[sample] = photos.read_original(workspace, photo), prepared(workspace, photo)
    manifest = Manifest(
        name=name,
        created_at=now(),
        recipe=recipe,
        profile=workspace.profile,
        seed=SEED,
        label_ids=tuple(sorted({lesson.label.id for lesson in lessons})),
        spoiled=spoiled,
        unsure_between=UNSURE_BETWEEN,
        samples={
            sample: probability(score(network, one.pixels[np.newaxis])["logit"][0])
            for sample, one in seen.items()
            if one.regions
        },
        files={file: digest_of(data) for file, data in files.items()},
    )
    return Draft(manifest, files)


def _sample_photos(lessons: Sequence[Lesson]) -> list[Photo]:
    by_class = ([one.photo for one in lessons if one.example.abnormal == abnormal] for abnormal in (False, True))
    return [photo for members in by_class for photo in members[:SAMPLES_A_CLASS]]


def _stage(progress: Progress, start: float, end: float) -> Progress:
    return lambda done, message: progress(start + done * (end - start), message)
