"""The four networks' layers. Each is a trunk of convolutions, a last ReLU, and a head that scores two classes."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import safetensors
import torch
from torch import Tensor, nn
from torchvision import models

Size = tuple[int, int]
"""Height and width."""


class Layers(nn.Sequential):
    """From (N, 3, H, W) sRGB in 0..1 to (N, 2) logits: normal, then abnormal.

    `evidence` is a module of its own that nothing after it overwrites, so hooks on it are safe from in-place ReLUs.
    """

    trunk: nn.Module
    evidence: nn.Module
    head: nn.Module

    def __init__(self, scale: nn.Module, trunk: nn.Module, head: nn.Module) -> None:
        super().__init__(OrderedDict(scale=scale, trunk=trunk, evidence=nn.ReLU(), head=head))


@dataclass(frozen=True)
class Architecture:
    layers: Callable[[Size], Layers]
    evidence_name: str
    weights: str | None = None
    """The trunk's ImageNet weights, by their name in timm."""
    prefix: str = ""
    """What the trunk's tensors' names start with in that file."""
    stride: int = 32
    """Input pixels to a cell of the evidence layer."""
    margin: int = 0
    """Input pixels before its first cell, lost to convolutions with no padding."""
    any_shape: bool = True
    """Global pooling lets the input keep the picture's proportions."""


class ImageNetScale(nn.Module):
    def forward(self, pixels: Tensor) -> Tensor:
        mean, spread = pixels.new_tensor([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])[..., None, None]
        return (pixels - mean) / spread


class GlobalMax(nn.Module):
    """Unlike `nn.AdaptiveMaxPool2d`, it exports to ONNX."""

    def forward(self, cells: Tensor) -> Tensor:
        return cells.amax((2, 3))


def convnet3_4(size: Size) -> Layers:
    """The paper gives no layers, only 3,464,527 parameters at 225 x 215. This reconstruction has that many."""
    trunk = nn.Sequential()
    for before, after in pairwise((3, 8, 25, 32)):
        trunk.extend([nn.Conv2d(before, after, 5), nn.ReLU(), nn.MaxPool2d(2)])
    rows, columns = ((side - 28) // 8 for side in size)
    head = nn.Sequential(trunk[-1], nn.Flatten())
    for before, after in pairwise((32 * rows * columns, 192, 160, 100, 2)):
        head.extend([nn.Linear(before, after), nn.ReLU()])
    return Layers(nn.Identity(), trunk[:-2], head[:-1])


def resnet18(size: Size) -> Layers:
    trunk = nn.Sequential(OrderedDict(list(models.resnet18().named_children())[:-2]))
    return Layers(ImageNetScale(), trunk, _averaging_head(512))


def densenet121(size: Size) -> Layers:
    return Layers(ImageNetScale(), models.densenet121().features, _averaging_head(1024))


def vgg16(size: Size) -> Layers:
    """Global max pooling suits small defects, and replaces dense layers of 120 million weights."""
    trunk = models.vgg.make_layers(models.vgg.cfgs["D"])[:-2]
    return Layers(ImageNetScale(), trunk, nn.Sequential(GlobalMax(), nn.Linear(512, 2)))


def _averaging_head(channels: int) -> nn.Module:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 2))


ARCHITECTURES = {
    "convnet3-4": Architecture(convnet3_4, "ConvNet3_4's third convolution", stride=4, margin=14, any_shape=False),
    "resnet18": Architecture(resnet18, "ResNet18's last block", "resnet18.a1_in1k"),
    "densenet121": Architecture(densenet121, "DenseNet121's last block", "densenet121.tv_in1k", "features."),
    "vgg16": Architecture(vgg16, "VGG16's last convolution", "vgg16.tv_in1k", "features.", stride=16),
}


def draw_weights(layers: Layers, generator: torch.Generator, *, pretrained: bool) -> None:
    """He's distribution: from torch's smaller default, the first paper's weight decay flattens ConvNet3_4 unlearned.

    A pretrained trunk is kept, and its head starts small so that the first steps do not upset it.
    """
    for layer in (layers.head if pretrained else layers).modules():
        if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
            spread = 0.01 if pretrained else (2 / layer.weight[0].numel()) ** 0.5
            nn.init.normal_(layer.weight, std=spread, generator=generator)
            nn.init.zeros_(layer.bias)


def read_trunk(trunk: nn.Module, path: Path, prefix: str) -> None:
    """Reads no more of the file than the trunk needs. A file may lack batch norm's counters, which do not matter."""
    with safetensors.safe_open(path, "pt") as file:
        state = trunk.state_dict()
        for name, tensor in state.items():
            counter = name.endswith("num_batches_tracked")
            state[name] = torch.zeros_like(tensor) if counter else file.get_tensor(prefix + name)
        trunk.load_state_dict(state)
