"""Balanced, varied copies of the training photos. Hue and saturation are never touched: colour is the reading."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as transforms

from labeltool.learning.papers.settings import Settings
from labeltool.records import Example


@dataclass(frozen=True)
class Copy:
    example: Example
    crop: int
    """Pixels cut from each edge and padded back in black."""
    sharpness: float
    """1 leaves the picture as it is."""


def balanced_copies(examples: Sequence[Example], settings: Settings, generator: torch.Generator) -> list[Copy]:
    """Repeat the smaller class, with another crop each time round, until it is as large. Then vary the sharpness.

    The larger class gets the same crops. Otherwise a black frame would give the class away.
    """
    shuffled = [examples[index] for index in torch.randperm(len(examples), generator=generator)]
    classes = [[example for example in shuffled if example.abnormal == abnormal] for abnormal in (False, True)]
    fewer, more = sorted(map(len, classes))
    crops = (0, *settings.crops)
    return [
        Copy(example, crops[place // fewer % len(crops)], sharpness)
        for members in classes
        for place, example in enumerate(islice(cycle(members), more))
        for sharpness in (1.0, *settings.sharpness)
    ]


def endless_batches(copies: Sequence[Copy], size: int, generator: torch.Generator) -> Iterator[list[Copy]]:
    """Every copy comes once before any comes again."""
    waiting: list[int] = []
    while True:
        while len(waiting) < size:
            waiting += torch.randperm(len(copies), generator=generator).tolist()
        yield [copies[index] for index in waiting[:size]]
        del waiting[:size]


def augment(picture: Tensor, copy: Copy, settings: Settings, generator: torch.Generator) -> Tensor:
    """Vary one (3, H, W) input of the network."""
    height, width = picture.shape[1:]
    if crop := min(copy.crop, height // 4, width // 4):
        picture = transforms.pad(transforms.center_crop(picture, [height - 2 * crop, width - 2 * crop]), [crop])
    if copy.sharpness != 1:
        picture = transforms.adjust_sharpness(picture, copy.sharpness)
    return _move(picture, settings, generator)


def _move(picture: Tensor, settings: Settings, generator: torch.Generator) -> Tensor:
    turn, right, down, *mirrors = torch.empty(5).uniform_(-1, 1, generator=generator).tolist()
    if settings.flips:
        picture = picture.flip([axis for axis, draw in enumerate(mirrors, 1) if draw > 0])
    if not (settings.rotation or settings.shift):
        return picture
    shift = [settings.shift * right * picture.shape[2], settings.shift * down * picture.shape[1]]
    return transforms.affine(picture, settings.rotation * turn, shift, 1.0, [0.0, 0.0], InterpolationMode.BILINEAR)
