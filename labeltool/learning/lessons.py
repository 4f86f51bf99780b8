"""From a workspace's labels and photos to what a recipe's network trains on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from labeltool.learning.network import Network, score
from labeltool.learning.networks import build
from labeltool.learning.patches.backbone import load_backbone
from labeltool.recipes import Recipe
from labeltool.records import Example, Label, ModelInput, Photo, Prepared, Progress, Specimen, Verdict
from labeltool.rig.backbone import Backbone
from labeltool.rig.classifier import probability
from labeltool.store import specimens
from labeltool.store.workspace import Workspace
from labeltool.vision.checks import sharpness
from labeltool.vision.parts import marked_area
from labeltool.workflow import features
from labeltool.workflow.preparing import prepared, preparer_for

SEED = 0


@dataclass(frozen=True)
class Lesson:
    """A training example, and where it came from."""

    example: Example
    photo: Photo
    label: Label
    sharpness: float


@dataclass
class Classroom:
    """A recipe in a workspace. `progress` hears of the backbone's download, if there is one."""

    workspace: Workspace
    recipe: Recipe
    progress: Progress

    def __post_init__(self) -> None:
        self.workspace = self.workspace.pinned()

    @property
    def shape(self) -> tuple[int, int]:
        return preparer_for(self.workspace).shape

    @cached_property
    def backbone(self) -> Backbone | None:
        return load_backbone(self.shape, self.progress) if self.recipe.backbone else None

    def new_network(self) -> Network:
        return build(self.recipe, self.workspace.profile, self.shape)

    def fitted(self, lessons: Sequence[Lesson], progress: Progress, *, seed: int = SEED) -> Network:
        network = self.new_network()
        network.fit([lesson.example for lesson in lessons], seed=seed, progress=progress)
        return network.eval()

    def look_at(self, chosen: Sequence[Specimen], progress: Progress) -> None:
        features.compute_missing(self.workspace, self.backbone, specimens.photos_of(chosen), progress)

    def usable(self, specimen: Specimen) -> list[tuple[Photo, Prepared, ModelInput]]:
        """Its photos that pass the checks."""
        seen = [(photo, prepared(self.workspace, photo)) for photo in specimen.photos]
        return [
            (photo, one, features.model_input(self.workspace, self.backbone, photo, one))
            for photo, one in seen
            if not one.problem
        ]

    def lessons(self, labelled: Sequence[Specimen], progress: Progress) -> list[Lesson]:
        self.look_at(labelled, progress)
        return [lesson for specimen in labelled for lesson in self._lessons_of(specimen)]

    def _lessons_of(self, specimen: Specimen) -> list[Lesson]:
        """Where a defect is boxed, the other views may well be sound, and so teach nothing."""
        label, lessons = specimen.label, []
        assert label is not None
        for photo, seen, pixels in self.usable(specimen):
            boxes = [mark.box for mark in label.marks if mark.photo_id == photo.id]
            if boxes or not label.marks:
                example = Example(
                    pixels,
                    abnormal=label.verdict == Verdict.ABNORMAL,
                    family=specimen.family,
                    levels=label.levels,
                    measured=label.measured,
                    specimen=label.id,
                    marked=marked_area(seen, boxes, pixels.shape[:2]) if boxes else None,
                )
                lessons.append(Lesson(example, photo, label, sharpness(seen.pixels)))
        return lessons


def chance_of_abnormal(network: Network, views: Sequence[ModelInput], slope: float = 1) -> float:
    """One bad view decides."""
    logits: NDArray[np.float32] = score(network, np.stack(views))["logit"]
    return probability(slope * logits.max())
