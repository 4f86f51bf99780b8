"""What every model offers, so that scoring, explaining and export are each written once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from labeltool.records import Course, Example, Progress

BATCH = 64


class Network(nn.Module, ABC):
    """A model from prepared pixels to scores.

    Whatever `forward` takes from the recipe, the profile or training lives in `state_dict()`, in tensors whose shapes
    training never changes. Restoring a version and reusing an exported graph both rest on that.
    """

    evidence: nn.Module
    """The layer just before pooling, where Grad-CAM attaches. Its output is (N, channels, rows, columns) and is
    never negative. `enlarge` says where on the picture each cell lies."""
    evidence_name: str
    """What that layer holds, for captions."""
    baseline_name: str
    """What `baseline` is, for captions."""
    input_name = "the pixels"
    """What `forward` takes, for captions."""
    course: Course | None = None
    """Set by `fit`, in networks that train by epochs."""
    held_out: NDArray[np.float32] | None = None
    """Set by `fit`: each example's logit from a model that never saw its family's labels. NaN where there is none."""
    spare = 0.0
    """While abnormal labels are few, the share of normal photos that are left to a person, to be safe from misses."""
    highest_normal = 1.0
    """No score over this is called normal, whatever the band would allow."""
    quick = True
    """It can be fitted again several times over, to judge its own training photos."""
    at_once = BATCH
    """Pictures whose gradients fit in memory together."""
    most_ig_steps = 1536
    """A slow network settles for rougher Integrated Gradients."""

    @abstractmethod
    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        """Score (N, 3, H, W) sRGB in 0..1.

        `logit` (N,) is the log-odds of abnormal. `strangeness` (N, pads or 1) is above 1 where the picture is unlike
        anything that the model knows. With a chart, `position` and `pad_logit` are (N, pads).
        """

    def input_shape(self, shape: tuple[int, int]) -> tuple[int, int, int]:
        """Channels, height and width of what `forward` takes, for prepared pictures of this height and width."""
        return 3, *shape

    def logit(self, pixels: Tensor) -> Tensor:
        """Explainers need only this, many times over. Override it where the other outputs are costly."""
        return self(pixels)["logit"]

    def enlarge(self, cells: Tensor, shape: Sequence[int]) -> Tensor:
        """From a (1, 1, rows, columns) map of the evidence layer to one of the picture's height and width."""
        # Repeating cells, unlike interpolating, lets nothing bleed from one pad's tile into the next.
        return nn.functional.interpolate(cells, tuple(shape), mode="nearest-exact")

    @abstractmethod
    def fit(self, examples: Sequence[Example], *, seed: int, progress: Progress) -> None:
        """Learn from these examples alone. The same examples and seed give the same weights."""

    @abstractmethod
    def baseline(self, pixels: Tensor) -> Tensor:
        """A normal picture to compare a (1, 3, H, W) one with. Black will not do: it is itself a reading."""


def any_abnormal(evidence: Tensor) -> Tensor:
    """The log-odds that any part is abnormal, from the sum over parts of minus the log of the chance of normal."""
    evidence = evidence + 2**-14  # Keeps the logarithm finite.
    return evidence + (1 - torch.exp(-evidence)).log()


def to_tensor(pixels: NDArray[np.uint8]) -> Tensor:
    """From (N, H, W, 3) bytes to what `forward` takes."""
    return torch.from_numpy(pixels.astype(np.float32) / 255).permute(0, 3, 1, 2).contiguous()


def batches(examples: Sequence[Example]) -> Iterator[Tensor]:
    for start in range(0, len(examples), BATCH):
        yield to_tensor(np.stack([example.pixels for example in examples[start : start + BATCH]]))


@torch.no_grad()
def score(network: Network, pixels: NDArray[np.uint8]) -> dict[str, NDArray[np.float32]]:
    """The network's outputs for (N, H, W, 3) prepared pictures. N may be 0."""
    parts = [network(to_tensor(pixels[start : start + BATCH])) for start in range(0, max(len(pixels), 1), BATCH)]
    return {name: torch.cat([part[name] for part in parts]).numpy() for name in parts[0]}
