"""From a prepared picture to a network's input, and from a map of that input back to the picture."""

from math import ceil, sqrt

import torch
from torch import Tensor, nn

from labeltool.learning.papers.architectures import Size

PAD_SHARE = 0.7
"""Of its place on the canvas, each way. The rest is black, and keeps neighbours apart in a coarse map."""


class Canvas(nn.Module):
    """Lays pads out in rows on black, or stretches a picture with no pads over the whole input.

    Both are a product with two fixed matrices, which gives the same numbers in ONNX Runtime and is easy to reverse.
    """

    down: Tensor
    across: Tensor

    def __init__(self, shape: Size, pads: int, size: Size) -> None:
        super().__init__()
        self.size, self.tiles = size, max(pads, 1)
        self.tile = shape[0], shape[1] // self.tiles
        self.columns = ceil(sqrt(self.tiles))
        self.rows = ceil(self.tiles / self.columns)
        side = round(PAD_SHARE * min(size[0] // self.rows, size[1] // self.columns))
        height, width = (side, side) if pads else size
        self.register_buffer("down", _placing(self.rows, self.tile[0], height, size[0]))
        self.register_buffer("across", _placing(self.columns, self.tile[1], width, size[1]))

    def forward(self, pixels: Tensor) -> Tensor:
        strip = nn.functional.pad(pixels, (0, (self.rows * self.columns - self.tiles) * self.tile[1]))
        mosaic = torch.cat(strip.chunk(self.rows, dim=-1), dim=-2)
        return self.down @ mosaic @ self.across.T

    def back(self, values: Tensor) -> Tensor:
        """Give each pixel of the prepared picture the mean of the (..., height, width) values where it was laid."""
        mosaic = (self.down / self.down.sum(0)).T @ values @ (self.across / self.across.sum(0))
        return torch.cat(mosaic.chunk(self.rows, dim=-2), dim=-1)[..., : self.tiles * self.tile[1]]


def in_proportion(shape: Size, size: Size, multiple: int) -> Size:
    """About as many pixels as `size`, in the proportions of `shape`."""
    zoom = sqrt(size[0] * size[1] / (shape[0] * shape[1]))
    height, width = (max(round(zoom * side / multiple), 2) * multiple for side in shape)
    return height, width


def _placing(count: int, before: int, after: int, length: int) -> Tensor:
    """(length, count * before): resizes each of `count` tiles, and centres it in its share of the length."""
    identity = torch.eye(before)[None, None]
    resizing = nn.functional.interpolate(identity, (after, before), mode="bilinear", antialias=True)[0, 0]
    return _centred(torch.block_diag(*[_centred(resizing, length // count)] * count), length)


def _centred(matrix: Tensor, rows: int) -> Tensor:
    spare = rows - len(matrix)
    return nn.functional.pad(matrix, (0, 0, spare // 2, spare - spare // 2))
