"""The patch model as a network: it takes the backbone's features as a picture of many channels."""

from collections.abc import Mapping, Sequence

import torch
from pydantic import JsonValue
from torch import Tensor

from labeltool.learning.network import Network
from labeltool.learning.patches.backbone import CHANNELS
from labeltool.learning.patches.fitting import fit_head
from labeltool.learning.patches.head import PatchHead
from labeltool.profiles import Profile, Section
from labeltool.records import Example, Progress
from labeltool.vision.parts import PATCH_PX


class PatchModel(Network):
    input_name = "the backbone's patch features"
    evidence_name = "each patch's evidence of a defect"
    baseline_name = "the nearest normal patches"
    spare = 0.3
    highest_normal = 0.1
    at_once = 6
    most_ig_steps = 96

    def __init__(self, settings: Mapping[str, JsonValue], profile: Profile, shape: tuple[int, int]) -> None:
        super().__init__()
        Section.model_validate(settings)
        self.head = PatchHead(CHANNELS)
        self.evidence = self.head.evidence

    def input_shape(self, shape: tuple[int, int]) -> tuple[int, int, int]:
        return CHANNELS, shape[0] // PATCH_PX, shape[1] // PATCH_PX

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        """Nothing is strange: a part that is unlike the good ones is abnormal."""
        logit = self.head(_features(pixels))
        return {"logit": logit, "strangeness": torch.zeros_like(logit)[:, None]}

    def logit(self, pixels: Tensor) -> Tensor:
        """Several pictures at once are steps along a path. Grad-CAM gives one, and needs the whole evidence map."""
        return (self.head.along_path if len(pixels) > 1 else self.head)(_features(pixels))

    def fit(self, examples: Sequence[Example], *, seed: int, progress: Progress) -> None:
        self.held_out = fit_head(self.head, examples, seed=seed, progress=progress).numpy()

    def baseline(self, pixels: Tensor) -> Tensor:
        return self.head.made_normal(_features(pixels)).permute(0, 3, 1, 2) / 255


def _features(pixels: Tensor) -> Tensor:
    return 255 * pixels.permute(0, 2, 3, 1)
