"""Colour arithmetic in torch, so that gradients and ONNX export pass through it. Colours lie along the last axis."""

import torch
from torch import Tensor

# Linear sRGB to XYZ, each row divided by the D65 white.
_TO_XYZ = ((0.433953, 0.376219, 0.189828), (0.212671, 0.715160, 0.072169), (0.017758, 0.109477, 0.872765))
_TO_LAB = ((0.0, 116.0, 0.0), (500.0, -500.0, 0.0), (0.0, 200.0, -200.0))


def to_lab(rgb: Tensor) -> Tensor:
    """From sRGB in 0..1 to CIELAB."""
    # The clamps keep the branch that `where` drops from putting NaN into the gradient.
    linear = torch.where(rgb > 0.04045, ((rgb.clamp(min=0.04) + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = linear @ rgb.new_tensor(_TO_XYZ).T
    root = torch.where(xyz > 0.008856, xyz.clamp(min=0.008) ** (1 / 3), 7.787 * xyz + 4 / 29)
    return (root - 4 / 29) @ rgb.new_tensor(_TO_LAB).T


def from_lab(lab: Tensor) -> Tensor:
    """Back to sRGB in 0..1, clipped. It does not export."""
    root = lab @ lab.new_tensor(_TO_LAB).inverse().T + 4 / 29
    xyz = torch.where(root**3 > 0.008856, root**3, (root - 4 / 29) / 7.787)
    linear = (xyz @ lab.new_tensor(_TO_XYZ).inverse().T).clamp(0, 1)
    return torch.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)


def squared_distances(points: Tensor, others: Tensor) -> Tensor:
    """From (..., n, d) and (..., m, d) to (..., n, m). Unlike `torch.cdist`, it exports and is smooth at zero."""
    lengths = points.square().sum(-1, keepdim=True) + others.square().sum(-1).unsqueeze(-2)
    return (lengths - 2 * points @ others.transpose(-1, -2)).clamp(min=0)


def nearest_distance(points: Tensor, others: Tensor) -> Tensor:
    """From each of (..., n, d) points to the nearest of (..., m, d) others."""
    return (squared_distances(points, others).amin(-1) + 1e-6).sqrt()


def spread_out(points: Tensor, count: int, slack: Tensor | float = 1.0) -> Tensor:
    """The indices of `count` of the (n, d) points, each the farthest from those before it. Too few points repeat.

    A point's distances are divided by its slack.
    """
    chosen = [0]
    columns, scale = points.T.float().contiguous(), torch.as_tensor(slack).float() ** -2
    gaps = torch.full_like(columns[0], torch.inf)
    while len(chosen) < count:
        gaps = torch.minimum(gaps, (columns - columns[:, chosen[-1], None]).square().sum(0) * scale)
        chosen.append(int(gaps.argmax()))
    return torch.tensor(chosen)
