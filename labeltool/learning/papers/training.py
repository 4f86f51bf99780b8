"""One training of one network, from its first weights to its last epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import isfinite
from statistics import fmean

import numpy as np
import torch
from sklearn.utils.class_weight import compute_sample_weight
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler, OneCycleLR, ReduceLROnPlateau

from labeltool.errors import LabeltoolError
from labeltool.learning.network import to_tensor
from labeltool.learning.papers.architectures import Layers
from labeltool.learning.papers.augmentation import Copy, augment, balanced_copies, endless_batches
from labeltool.learning.papers.canvas import Canvas
from labeltool.learning.papers.clock import Clock
from labeltool.learning.papers.settings import Settings
from labeltool.learning.papers.splits import Split
from labeltool.records import Example

PATIENCE = 4
"""Epochs with no new lowest loss that the adaptive schedule lets pass before it halves the learning rate."""
LOWEST_SHARE = 1 / 16
"""Of the first learning rate."""


@dataclass
class History:
    """By epoch. On held-out photos both classes weigh the same, as they do in training."""

    training_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    accuracy: list[float] = field(default_factory=list)
    logits: list[float] = field(default_factory=list)
    """Of each held-out photo, after the last epoch."""


class Training:
    """Trains `layers` in place, on the device where they and the canvas are."""

    def __init__(self, layers: Layers, canvas: Canvas, settings: Settings, generator: torch.Generator) -> None:
        self.layers, self.canvas, self.settings, self.generator = layers, canvas, settings, generator
        layers.to(memory_format=torch.channels_last)  # A quarter faster on a CPU.
        self.device = canvas.down.device
        self.optimiser = _optimiser(layers, settings)
        self.schedule = _schedule(self.optimiser, settings)

    def run(self, split: Split, clock: Clock, title: str) -> History:
        settings, history = self.settings, History()
        copies = balanced_copies(split.taught, settings, self.generator)
        batches = endless_batches(copies, settings.batch, self.generator)
        for epoch in range(1, settings.epochs + 1):
            doing, losses = f"{title}Epoch {epoch} of {settings.epochs}", []
            for batch in islice(batches, settings.epoch_steps):
                losses.append(self._step(batch))
                clock.step(doing)
            history.training_loss.append(fmean(losses))
            if isinstance(self.schedule, ReduceLROnPlateau):
                # Steering by the held-out photos would flatter the accuracy that is measured on them.
                self.schedule.step(history.training_loss[-1])
            if split.held_out:
                self._validate(split.held_out, history, clock, doing)
        return history

    @torch.enable_grad()
    def _step(self, batch: Sequence[Copy]) -> float:
        pictures = zip(self._inputs([copy.example for copy in batch]), batch, strict=True)
        varied = torch.stack([augment(picture, copy, self.settings, self.generator) for picture, copy in pictures])
        classes = torch.tensor([int(copy.example.abnormal) for copy in batch], device=self.device)
        loss = nn.functional.cross_entropy(self.layers.train()(varied), classes)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        if isinstance(self.schedule, OneCycleLR):
            self.schedule.step()
        return _finite(loss.item())

    def _validate(self, examples: Sequence[Example], history: History, clock: Clock, doing: str) -> None:
        parts = []
        for start in range(0, len(examples), self.settings.batch):
            with torch.no_grad():
                parts.append(self.layers.eval()(self._inputs(examples[start : start + self.settings.batch])).cpu())
            clock.report(doing)
        logits, classes = torch.cat(parts), torch.tensor([int(example.abnormal) for example in examples])
        history.logits = (logits[:, 1] - logits[:, 0]).tolist()
        weights = compute_sample_weight("balanced", classes.numpy())
        losses = nn.functional.cross_entropy(logits, classes, reduction="none")
        history.validation_loss.append(_finite(float(np.average(losses.numpy(), weights=weights))))
        history.accuracy.append(float(np.average((logits.argmax(1) == classes).numpy(), weights=weights)))

    def _inputs(self, examples: Sequence[Example]) -> Tensor:
        return self.canvas(to_tensor(np.stack([example.pixels for example in examples])).to(self.device))


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


def _optimiser(layers: Layers, settings: Settings) -> torch.optim.Optimizer:
    groups = [
        {"params": layers.trunk.parameters(), "lr": settings.learning_rate},
        {"params": layers.head.parameters(), "lr": settings.head_learning_rate or settings.learning_rate},
    ]
    kind = torch.optim.AdamW if settings.optimiser == "adamw" else torch.optim.Adam
    return kind(groups, weight_decay=settings.weight_decay, fused=True)


def _schedule(optimiser: torch.optim.Optimizer, settings: Settings) -> LRScheduler | None:
    rates = [group["lr"] for group in optimiser.param_groups]
    if settings.schedule == "one-cycle":
        return OneCycleLR(optimiser, rates, total_steps=settings.epochs * settings.epoch_steps)
    if settings.schedule == "adaptive":
        lowest = [rate * LOWEST_SHARE for rate in rates]
        return ReduceLROnPlateau(optimiser, factor=0.5, patience=PATIENCE, min_lr=lowest)
    return None


def _finite(loss: float) -> float:
    if not isfinite(loss):
        raise LabeltoolError("Training went astray: its loss is no longer a number. Lower the recipe's learning_rate.")
    return loss
