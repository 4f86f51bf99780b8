"""The pad reader's view of a prepared picture: square tiles side by side, each cut into cells."""

from torch import Tensor, nn

from labeltool.learning.colours import to_lab

CELLS = 8
"""Along each side of a pad's tile."""
SPECK = 8.0
"""A cell this far from its pad's colour, in CIELAB units, counts a quarter as much as one that matches."""


class Evidence(nn.Module):
    """Lays each pad's evidence, minus the log of its chance of being normal, on the cells that gave it its colour."""

    def forward(self, chance: Tensor, shares: Tensor) -> Tensor:
        cells = (-(1 - chance).log().unsqueeze(-1) * shares).unflatten(-1, (CELLS, CELLS))
        return cells.permute(1, 2, 0, 3).flatten(2).unsqueeze(1)


def pad_colours(pixels: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Each pad's colour in CIELAB, (pads, N, 3), and each cell's share in it, (pads, N, cells).

    Cells unlike the rest count for little, so a speck does not shift the colour. Unlike a median, this is smooth.
    """
    cells = nn.functional.avg_pool2d(pixels[:, :, :side], side // CELLS).double()
    lab = to_lab(cells.unflatten(3, (-1, CELLS)).permute(3, 0, 2, 4, 1).flatten(2, 3))
    colours = lab.mean(2, keepdim=True)
    for _ in range(4):
        weights = 1 / (1 + (lab - colours).square().sum(-1) / SPECK**2).square()
        shares = weights / weights.sum(-1, keepdim=True)
        colours = shares.unsqueeze(2) @ lab
    return colours.squeeze(2), shares


def patch_colours(pixels: Tensor, side: int, count: int) -> Tensor:
    """From the row of cells under the tiles, (pads, N, 3 * count). They are no evidence, and get no gradient."""
    cells = nn.functional.avg_pool2d(pixels[:, :, side : side + side // CELLS].detach(), side // CELLS).double()
    return to_lab(cells.flatten(2).unflatten(2, (-1, CELLS))[..., :count].permute(2, 0, 3, 1)).flatten(2)


def blank_colour(pixels: Tensor, side: int) -> Tensor:
    """From the last row of cells, (N, 3). Like the patches, it is no evidence."""
    return to_lab(pixels[:, :, -(side // CELLS) :].detach().double().mean((2, 3)))
