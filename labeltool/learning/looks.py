"""What each photo looks like to the queue, with no use of labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from labeltool.learning.lessons import Classroom
from labeltool.records import ModelInput, Photo, Specimen
from labeltool.store.specimens import photos_of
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
    """Remembers the looks of the photos that the queue is weighing, from one ordering to the next."""

    def __init__(self) -> None:
        self._framing = ""
        self._usual: _Usual | None = None
        self._known: dict[int, Look] = {}

    def learn(self, classroom: Classroom, candidates: Sequence[Specimen]) -> None:
        """Learn what is usual. Once there are enough references they stay, until the set-up changes."""
        framing = classroom.workspace.setup.framing
        if self._usual and self._usual.is_full and framing == self._framing:
            self._known = {one.id: self._known[one.id] for one in photos_of(candidates) if one.id in self._known}
            return
        usable = ((photo.id, pixels) for one in candidates for photo, _, pixels in classroom.usable(one))
        references = dict(islice(usable, REFERENCES))
        self._usual = _Usual(classroom, references) if references else None
        self._framing, self._known = framing, {}

    def of(self, photo: Photo, pixels: ModelInput) -> Look:
        assert self._usual is not None
        if photo.id not in self._known:
            self._known[photo.id] = self._usual.describe(photo, pixels)
        return self._known[photo.id]


class _Usual:
    """Photos are compared patch by patch: a backbone's features, or else the colours of pads or of a coarse grid."""

    def __init__(self, classroom: Classroom, references: dict[int, ModelInput]) -> None:
        self.is_full = len(references) >= REFERENCES
        self._pads, self._by_colour = len(classroom.workspace.profile.pads), classroom.backbone is None
        patches = np.concatenate([self._patches(pixels) for pixels in references.values()])
        self._centre = patches.mean(axis=0)
        patches = patches - self._centre
        self._axes = np.eye(patches.shape[1], dtype=np.float32)
        if not self._by_colour:  # Half whitened: defects live in the weak axes, but so does noise.
            variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
            self._axes = axes[:, -DIMENSIONS:] / variances[-DIMENSIONS:].clip(1e-3) ** 0.25
        chosen = np.random.default_rng(0).permutation(len(patches))[:BANK]
        self._bank = patches[chosen] @ self._axes
        self._owners = np.repeat(list(references), len(patches) // len(references))[chosen]

    def describe(self, photo: Photo, pixels: ModelInput) -> Look:
        patches = (self._patches(pixels) - self._centre) @ self._axes
        others = self._owners != photo.id
        bank = self._bank[others] if others.any() else self._bank
        squares = (patches**2).sum(axis=1) + ((bank**2).sum(axis=1) - 2 * patches @ bank.T).min(axis=1)
        oddest = np.argsort(squares)[-3:]
        # Whole parts all look alike, so half of the embedding is what is strange about this one.
        embedding = np.concatenate([patches.mean(axis=0), patches[oddest].mean(axis=0) / 4])
        return Look(embedding, float(np.sqrt(squares[oddest].clip(0)).mean()))

    def _patches(self, pixels: ModelInput) -> NDArray[np.float32]:
        """(patches, channels). Colours make a single patch, since it matters which pad has which."""
        if not self._by_colour:
            return pixels.reshape(-1, pixels.shape[-1]).astype(np.float32)
        cells = cv2.resize(pixels, (self._pads, 1) if self._pads else (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        return to_lab(cells.astype(float)).reshape(1, -1).astype(np.float32)
