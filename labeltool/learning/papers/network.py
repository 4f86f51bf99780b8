"""Any of the papers' architectures as a `Network`. It gives a verdict's score, but no pad levels."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial

import torch
from pydantic import JsonValue
from safetensors import SafetensorError
from torch import Tensor, nn

from labeltool.errors import LabeltoolError
from labeltool.learning.network import batches
from labeltool.learning.normals import KeepsNormals
from labeltool.learning.papers.architectures import Architecture, Layers, draw_weights, read_trunk
from labeltool.learning.papers.canvas import Canvas, in_proportion
from labeltool.learning.papers.protocol import follow
from labeltool.learning.papers.settings import Settings
from labeltool.learning.papers.training import Training, best_device
from labeltool.learning.pretrained import find_weights
from labeltool.profiles import Profile
from labeltool.records import Example, Progress, staged

NORMALS = 8
"""Normal photos kept as baselines."""
DOWNLOAD_SHARE = 0.02
"""Of the progress bar."""


class PaperNetwork(KeepsNormals):
    """Unfitted, it gives every photo a score of one half."""

    at_once = 4
    most_ig_steps = 96
    quick = False

    def __init__(
        self, architecture: Architecture, settings: Mapping[str, JsonValue], profile: Profile, shape: tuple[int, int]
    ) -> None:
        super().__init__(NORMALS, shape)
        self.architecture, self.settings = architecture, Settings.model_validate(settings)
        if profile.kind == "cartridge":  # A pad is known by its place, which a flip would give to another.
            self.settings = self.settings.model_copy(update={"flips": False})
        size = self.settings.size
        if architecture.any_shape and not profile.pads:
            size = in_proportion(shape, size, architecture.stride)
        self.canvas = Canvas(shape, len(profile.pads), size)
        self.layers = architecture.layers(size).requires_grad_(False)
        for tensor in self.layers.parameters():
            tensor.zero_()
        self.evidence, self.evidence_name = self.layers.evidence, architecture.evidence_name

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        logits = torch.cat([self.layers(self.canvas(few)) for few in pixels.split(self.at_once)])
        return {"logit": logits[:, 1] - logits[:, 0], "strangeness": torch.zeros_like(logits[:, :1])}

    def fit(self, examples: Sequence[Example], *, seed: int, progress: Progress) -> None:
        normal = [example for example in examples if not example.abnormal]
        if len(normal) in (0, len(examples)):
            raise LabeltoolError(
                f"This recipe needs both normal and abnormal photos, and it has {len(normal)} normal and "
                f"{len(examples) - len(normal)} abnormal. Label some of each."
            )
        progress(0, "Setting up the network")
        first = self._first_layers(staged(progress, 0, DOWNLOAD_SHARE))
        generator, report = torch.Generator().manual_seed(seed), staged(progress, DOWNLOAD_SHARE, 1)
        try:
            start = partial(self._start, first, generator)
            best, self.course, self.held_out = follow(start, examples, self.settings, seed, report)
        except torch.OutOfMemoryError as error:
            raise LabeltoolError("The GPU has too little free memory. Lower the recipe's batch.") from error
        self.layers.load_state_dict(best.state_dict())
        thumbnails = torch.cat([nn.functional.adaptive_avg_pool2d(batch, 12) for batch in batches(normal)])
        self.keep_normals(normal, thumbnails.flatten(1))

    def enlarge(self, cells: Tensor, shape: Sequence[int]) -> Tensor:
        """The cells lie on the canvas, and those at the edge also stand for the margin beyond them."""
        margin, (height, width) = self.architecture.margin, self.canvas.size
        inner = nn.functional.interpolate(cells, scale_factor=self.architecture.stride)
        edges = margin, width - margin - inner.shape[3], margin, height - margin - inner.shape[2]
        return self.canvas.back(nn.functional.pad(inner, edges, mode="replicate"))

    def _first_layers(self, progress: Progress) -> Layers:
        """A copy to train, so that a cancelled training leaves this network as it was."""
        layers = deepcopy(self.layers).requires_grad_()
        if name := self.architecture.weights:
            path = find_weights(name, progress)
            try:
                read_trunk(layers.trunk, path, self.architecture.prefix)
            except (SafetensorError, RuntimeError, OSError) as error:
                raise LabeltoolError(f"{path} does not hold the weights of {name}. Download it again.") from error
        return layers

    def _start(self, first: Layers, generator: torch.Generator) -> Training:
        layers, device = deepcopy(first), best_device()
        draw_weights(layers, generator, pretrained=bool(self.architecture.weights))
        return Training(layers.to(device), deepcopy(self.canvas).to(device), self.settings, generator)
