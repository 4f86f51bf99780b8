"""Cut a photo into cells, and describe each by its colour, its roughness and its place."""

import math

import torch
from torch import Tensor, nn

from labeltool.learning.colours import to_lab

CELLS = 256
"""About how many a photo has."""
VIEWS = 2
TRAITS = 6
ROUGHNESS = 3
"""The index of that trait, after the three of colour."""
PLACE = 30.0
"""Moving by the photo's shorter side counts as much as this change of colour, in CIELAB units."""
WHITE = 0.85
"""What the palest cells become in the balanced view."""
PALE = 0.4
"""A cell is pale if all its channels are above this."""
PALENESS = 20.0
"""How sharply pale cells are told from the rest."""
ENOUGH = 0.15
"""With a smaller share of pale cells, they may be a pad, whose colour must not be taken for the light's."""


class Cells(nn.Module):
    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        sides = [side for side in range(1, min(shape) + 1) if math.gcd(*shape) % side == 0]
        self.side = min(sides, key=lambda side: abs(math.log(math.prod(shape) / side**2 / CELLS)))
        self.grid = (shape[0] // self.side, shape[1] // self.side)

    def forward(self, pixels: Tensor) -> Tensor:
        """(N, VIEWS, cells, TRAITS) in double precision, where distance is unlikeness.

        The first view has the colours as they are. The second takes the palest cells to be white, which cancels
        changes of light if the photos show any paper or housing. Training decides how much to rely on each.
        """
        rgb, squares = (self._means(power) for power in (pixels, pixels.square()))
        rough = 100 * ((squares - rgb.square()).mean(-1) + 1e-3).sqrt()
        places = torch.meshgrid(*(torch.arange(count) * PLACE / min(self.grid) for count in self.grid), indexing="ij")
        rest = torch.stack([rough, *(place.flatten().double().expand_as(rough) for place in places)], -1)
        return torch.stack([torch.cat([to_lab(view), rest], -1) for view in (rgb, _balanced(rgb))], 1)

    def layout(self, cells: Tensor) -> Tensor:
        """The mean colours of a coarse grid, (N, 1, traits), scaled so that distance is their typical difference.

        The lightest cell counts too: small pads on black barely change the means when they are missing.
        """
        colours = cells[:, 0, :, :ROUGHNESS].mT.unflatten(-1, self.grid).float()
        coarse = nn.functional.avg_pool2d(colours, max(min(self.grid) // 4, 1)).flatten(2)
        lightest = colours[:, :1].amax((2, 3))
        return torch.cat([coarse.flatten(1) / math.sqrt(coarse.shape[-1]), lightest / 4], 1).unsqueeze(1).double()

    def _means(self, pixels: Tensor) -> Tensor:
        return nn.functional.avg_pool2d(pixels, self.side).flatten(2).mT.double()


def _balanced(rgb: Tensor) -> Tensor:
    """White-balance (N, cells, 3) colours by their palest cells, or leave them alone if few are pale."""
    paleness = PALENESS * (rgb.amin(-1).unsqueeze(1) - PALE)
    share = (1 / (1 + torch.exp(-paleness))).mean(-1, keepdim=True)
    trust = share**4 / (share**4 + ENOUGH**4)
    return WHITE * rgb / (trust * (paleness.softmax(-1) @ rgb) + (1 - trust) * WHITE)
