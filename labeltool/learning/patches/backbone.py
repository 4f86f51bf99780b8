"""The frozen DINOv2-small that turns a prepared photo into patch features, and its int8 ONNX graph.

Training and the rig must both take their features from the exported graph: the torch module differs from it by the
quantisation noise, and serves only for export.
"""

import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from labeltool.errors import LabeltoolError
from labeltool.learning.pretrained import find_weights
from labeltool.records import Progress
from labeltool.resources import shared_cache
from labeltool.rig.backbone import Backbone
from labeltool.store.files import write_whole

NAME = "vit_small_patch14_dinov2.lvd142m"
CHANNELS = 768
BLOCKS = (6, 12)
"""The blocks, counted from 1, whose outputs are the features."""
STEPS_PER_UNIT = 8
"""Features are kept as int8. Rounding to this step adds less noise than the int8 weights already do."""


def load_backbone(shape: tuple[int, int], progress: Progress) -> Backbone:
    """For prepared pictures of this height and width. It is exported once a computer."""
    path = shared_cache() / "backbones" / f"{NAME}-{'-'.join(map(str, (*BLOCKS, *shape)))}.onnx"
    if backbone := _kept(path):
        return backbone
    weights = find_weights(NAME, progress)
    progress(0, "Getting the backbone ready, once")
    if not _kept(path):  # A job that ran while progress was reported may have done it.
        write_whole(path, _export(_Frozen(weights, shape[::-1])))
    return _open(path, path.stat().st_mtime_ns)


def _kept(path: Path) -> Backbone | None:
    """None if it is missing or damaged."""
    with suppress(FileNotFoundError, LabeltoolError):
        return _open(path, path.stat().st_mtime_ns)
    return None


@lru_cache(maxsize=1)
def _open(path: Path, changed_ns: int) -> Backbone:
    return Backbone(path.read_bytes())


class _Frozen(nn.Module):
    """(batch, height, width, 3) pixels from 0 to 255 -> (batch, rows, columns, channels) features, in int8 steps."""

    def __init__(self, weights: Path, size: tuple[int, int]) -> None:
        super().__init__()
        self.size = size
        self.vit = _load(weights, size).requires_grad_(False)
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = self.vit._pos_embed(self.vit.patch_embed(_standardise(pixels).permute(0, 3, 1, 2)))
        taps = []
        for number, block in enumerate(self.vit.blocks[: max(BLOCKS)], start=1):
            tokens = block(tokens)
            if number in BLOCKS:
                taps.append(nn.functional.layer_norm(tokens[:, 1:], tokens.shape[-1:]))
        return STEPS_PER_UNIT * torch.cat(taps, dim=-1).unflatten(1, self.vit.patch_embed.grid_size)


def _export(frozen: _Frozen) -> bytes:
    """The graph from `pixels`, uint8 (1, height, width, 3), to `features`, int8 (1, rows, columns, channels).

    It takes one photo at a time because activations are scaled over the whole input: in a batch, a photo's features
    would depend on its neighbours.
    """
    example = torch.zeros(1, frozen.size[1], frozen.size[0], 3, dtype=torch.uint8)
    program = torch.onnx.export(
        _Rounded(frozen).eval(), (example,), input_names=["pixels"], output_names=["features"], verbose=False
    )
    assert program is not None
    with tempfile.TemporaryDirectory() as scratch:
        _quantise(program.model_proto, path := Path(scratch, "backbone.onnx"))
        return path.read_bytes()


class _Rounded(nn.Module):
    def __init__(self, backbone: _Frozen) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, pixels: Tensor) -> Tensor:
        return self.backbone(pixels.float()).round().clamp(-127, 127).to(torch.int8)


def _quantise(graph: onnx.ModelProto, path: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    for node in graph.graph.node:
        del node.metadata_props[:]  # Stack traces, with this machine's paths.
    del graph.graph.value_info[:]  # The quantiser transposes weights, and then trips over their recorded shapes.
    # Seven-bit weights cannot saturate on a CPU without VNNI, so a rig agrees with the machine that trained.
    quantize_dynamic(
        graph, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
    )


def _load(weights: Path, size: tuple[int, int]) -> Any:
    import timm

    try:
        vit = timm.create_model(
            NAME, pretrained=True, img_size=size[::-1], pretrained_cfg_overlay={"file": str(weights)}
        )
    except Exception as error:  # safetensors, timm and torch each have their own way to refuse a file.
        raise LabeltoolError(f"{weights} does not hold the weights of timm/{NAME}. Fetch it again.") from error
    return vit


def _standardise(pixels: Tensor) -> Tensor:
    """Remove exposure, which drifts on a rig. The channels share one mean and spread, so colour stays."""
    centred = pixels - pixels.mean(dim=(1, 2, 3), keepdim=True)
    return centred / (centred.square().mean(dim=(1, 2, 3), keepdim=True) + 25).sqrt()
