"""What each photo looks like to the queue, with no use of labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.learning.lessons import Classroom
from labeltool.records import ModelInput, Photo, Specimen
from labeltool.vision.colour import to_lab

REFERENCES = 16
BANK = 4096
DIMENSIONS = 128
CELLS = 6
"""Along each side of a picture that has no pads."""


@dataclass(frozen=True)
class Look:
    embedding: NDArray[np.float32]
    oddness: float
    """How far its strangest patches lie from those of some photos drawn at random."""


class Looks:
    """Photos are compared patch by patch: a backbone's features, or else the colours of pads or of a coarse grid."""

    def __init__(self) -> None:
        self._references: list[int] = []
        self._known: dict[int, Look] = {}

    def learn(self, classroom: Classroom, candidates: Sequence[Specimen]) -> None:
        """Learn what is usual. Once there are enough references they stay, and so do the looks worked out with them."""
        if len(self._references) >= REFERENCES:
            return
        self._pads, self._by_colour = len(classroom.workspace.profile.pads), classroom.backbone is None
        usable = (view for specimen in candidates for view in classroom.usable(specimen))
        references = {
            photo.id: self._patches(pixels) for _, (photo, _, pixels) in zip(range(REFERENCES), usable, strict=False)
        }
        self._references, self._known = list(references), {}
        if references:
            self._fit(np.stack(list(references.values())))

    def of(self, photo: Photo, pixels: ModelInput) -> Look:
        if photo.id not in self._known:
            self._known[photo.id] = self._describe(photo, (self._patches(pixels) - self._centre) @ self._axes)
        return self._known[photo.id]

    def _patches(self, pixels: ModelInput) -> NDArray[np.float32]:
        """(patches, channels). Colours make a single patch, since it matters which pad has which."""
        if not self._by_colour:
            return pixels.reshape(-1, pixels.shape[-1]).astype(np.float32)
        cells = cv2.resize(pixels, (self._pads, 1) if self._pads else (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        return to_lab(cells.astype(float)).reshape(1, -1).astype(np.float32)

    def _fit(self, references: NDArray[np.float32]) -> None:
        patches = references.reshape(-1, references.shape[-1])
        self._centre = patches.mean(axis=0)
        patches = patches - self._centre
        self._axes = np.eye(patches.shape[1], dtype=np.float32)
        if not self._by_colour:  # Half whitened: defects live in the weak axes, but so does noise.
            variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
            self._axes = axes[:, -DIMENSIONS:] / variances[-DIMENSIONS:].clip(1e-3) ** 0.25
        chosen = np.random.default_rng(0).permutation(len(patches))[:BANK]
        self._bank = patches[chosen] @ self._axes
        self._owners = np.array(self._references)[chosen // references.shape[1]]

    def _describe(self, photo: Photo, patches: NDArray[np.float32]) -> Look:
        others = self._owners != photo.id
        bank = self._bank[others] if others.any() else self._bank
        squares = (patches**2).sum(axis=1) + ((bank**2).sum(axis=1) - 2 * patches @ bank.T).min(axis=1)
        oddest = np.argsort(squares)[-3:]
        # Whole parts all look alike, so half of the embedding is what is strange about this one.
        embedding = np.concatenate([patches.mean(axis=0), patches[oddest].mean(axis=0) / 4])
        return Look(embedding, float(np.sqrt(squares[oddest].clip(0)).mean()))
