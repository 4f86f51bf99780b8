"""For networks that have no chart to draw a normal picture from."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from labeltool.learning.colours import spread_out
from labeltool.learning.network import Network
from labeltool.records import Example


class KeepsNormals(Network):
    """It keeps a few normal training photos, and explains a picture against the one most like it."""

    baseline_name = "a similar normal photo"

    normals: Tensor

    def __init__(self, count: int, shape: tuple[int, int]) -> None:
        super().__init__()
        self.register_buffer("normals", torch.zeros(count, 3, *shape, dtype=torch.uint8))

    def keep_normals(self, examples: Sequence[Example], traits: Tensor) -> None:
        """The most varied of these, by their (examples, traits)."""
        varied = np.stack([examples[index].pixels for index in spread_out(traits, len(self.normals))])
        self.normals.copy_(torch.from_numpy(varied).movedim(3, 1))

    def baseline(self, pixels: Tensor) -> Tensor:
        normals = self.normals / 255
        return normals[(normals - pixels).abs().sum((1, 2, 3)).argmin()].unsqueeze(0)
