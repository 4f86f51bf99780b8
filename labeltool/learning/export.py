"""From a network to the ONNX graph that the rig runs.

Tracing takes seconds and changes only with the code and the shapes. So a graph is traced once, kept in a cache, and
given each new version's weights. Workspaces share the cache, so it holds no weights: some are whole photos.
"""

import hashlib
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError

from labeltool.learning.network import Network
from labeltool.store.files import write_whole


def export(network: Network, shape: tuple[int, int], cache: Path) -> bytes:
    """One graph from `pixels`, (1, 3, height, width), to the network's named outputs.

    Exporting an unfitted network ahead of time fills the cache, so that the first retrain is as quick as the rest.
    """
    path = cache / f"graph-{_architecture(network, shape)}.onnx"
    model, state = _read(path), network.state_dict()
    if model is None:
        model = _trace(network, shape)
        _fill(model, {name: tensor.new_empty(0) for name, tensor in state.items()})
        write_whole(path, model.SerializeToString(), durable=False)
    _fill(model, state)
    return model.SerializeToString()


def _fill(model: onnx.ModelProto, state: Mapping[str, torch.Tensor]) -> None:
    for tensor in model.graph.initializer:
        if tensor.name in state:
            tensor.CopyFrom(onnx.numpy_helper.from_array(state[tensor.name].numpy(), tensor.name))


def _architecture(network: Network, shape: tuple[int, int]) -> str:
    """A hash of all that decides the graph, apart from the weights."""
    tensors = [(name, tensor.shape, tensor.dtype) for name, tensor in network.state_dict().items()]
    digest = hashlib.sha256(repr((torch.__version__, network, tuple(shape), tensors)).encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:20]


def _trace(network: Network, shape: tuple[int, int]) -> onnx.ModelProto:
    from onnxscript import optimizer

    pixels = torch.full((1, *network.input_shape(shape)), 0.5)
    names = list(network(pixels))
    with _quiet():
        program = torch.onnx.export(
            network, (pixels,), input_names=["pixels"], output_names=names, optimize=False, verbose=False
        )
        assert program is not None
        # Full optimising would merge weights into constants, which could then not be replaced. This only resolves the
        # casts that ONNX Runtime would otherwise warn about.
        optimizer.fold_constants(program.model, should_fold=lambda node: False)
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with this machine's paths.
    return model


def _read(path: Path) -> onnx.ModelProto | None:
    """None if the graph is missing or damaged."""
    try:
        model = onnx.load_model_from_string(path.read_bytes())
        onnx.checker.check_model(model)
    except (OSError, DecodeError, onnx.checker.ValidationError):
        return None
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns about its own internals, which a user can do nothing about."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
