"""The typed values that every layer shares."""

import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntEnum, StrEnum
from functools import lru_cache
from typing import Any, Literal, Protocol
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from labeltool.profiles import Box, Fraction, Name

Rgb = NDArray[np.uint8]
"""(height, width, 3) sRGB."""

ModelInput = NDArray[Any]
"""(height, width, channels): a prepared picture or, for a recipe with a backbone, its int8 patch features."""


Split = Literal["train", "test"]
LotChart = dict[str, tuple[str, ...]]
"""A lot's own swatch colours, as `#rrggbb` in the order of the profile's levels, by pad name."""


class Verdict(StrEnum):
    """Only a model says `unsure`, and only a person `unreadable`. Neither ever counts as normal."""

    NORMAL = "normal"
    ABNORMAL = "abnormal"
    UNSURE = "unsure"
    UNREADABLE = "unreadable"


class Method(StrEnum):
    """The explainers."""

    SALIENCY = "saliency"
    IG = "ig"
    GRADCAM = "gradcam"
    GRADCAM_PP = "gradcam++"


class Role(IntEnum):
    """Each may do all that those before it may."""

    TECHNICIAN = 1
    REVIEWER = 2
    ADMINISTRATOR = 3


@dataclass(frozen=True)
class Actor:
    """On whose behalf a workspace is being used."""

    name: str
    role: Role = Role.ADMINISTRATOR
    session: str | None = None
    """The sign-in that vouches for them. None where there are no accounts, and for whoever has the files themselves."""


class Concern(StrEnum):
    """Why a specimen is put before a reviewer, the most urgent first."""

    FALSE_NORMAL = "Possible false normal"
    DISAGREES = "Model disagrees"
    UNSURE = "Model unsure"
    SUSPECT = "Label probably wrong"
    DISPUTED = "People disagree"
    OFF_TARGET = "Explanation off target"
    SAMPLED = "Random sample"


class Progress(Protocol):
    """Hears how far a long task has come, from 0 to 1. It may raise, to cancel the task."""

    def __call__(self, done: float, message: str) -> None: ...


def unheard(done: float, message: str) -> None:
    """The `Progress` of a task that nobody watches."""


def staged(progress: Progress, start: float, end: float) -> Progress:
    """The `Progress` of one stage of a task."""
    return lambda done, message: progress(start + done * (end - start), message)


class Record(BaseModel):
    """A value that is stored or sent as JSON."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Region(Record):
    """Where one part of a prepared picture came from."""

    box: Box
    """In the prepared picture."""
    corners: tuple[tuple[float, float], ...]
    """The box's corners, clockwise from its top left, as fractions of the upright photo's width and height."""


@dataclass(frozen=True)
class Prepared:
    """What a model sees of a photo."""

    pixels: Rgb
    """Of one size for a profile. With pads: a colour-corrected square tile of each pad's centre, left to right.
    Bands under the tiles show any patches that could not be corrected for, and then any blank."""
    regions: tuple[Region, ...]
    """One a pad, or one for the whole photo. Empty if nothing was located, and then the pixels mean nothing."""
    problem: str | None = None
    """Why the photo cannot be trusted, and what to fix."""


@dataclass(frozen=True)
class Example:
    """One labelled photo, as training takes it."""

    pixels: ModelInput
    abnormal: bool
    family: int
    """Examples of one family stay on one side of any split."""
    levels: dict[str, str] = field(default_factory=dict)
    """Level names by pad name, for the pads that the person set."""
    specimen: int | None = None
    """Shared by the views of one specimen. If that is abnormal, some of its views may still be sound."""
    marked: NDArray[np.bool_] | None = None
    """(height, width): where the person boxed a defect."""
    measured: dict[str, float] = field(default_factory=dict)
    """True values by pad name, in the units of the levels' own values."""


class Course(Record):
    """How a network's training went, judged within the training labels."""

    training_loss: tuple[float, ...]
    validation_loss: tuple[float, ...]
    """By epoch, averaged over runs. Empty if no photos were held out."""
    fold_accuracies: tuple[float, ...] = ()
    run_accuracies: tuple[float, ...] = ()


@dataclass(frozen=True)
class Attribution:
    """Why a model leans to abnormal, over the prepared picture."""

    values: NDArray[np.float32]
    """(height, width), unscaled. Positive is towards abnormal; only Integrated Gradients has negative values."""
    strength: float
    """How strongly to draw the largest value, from 0 (an empty map) to 1. It follows the unscaled evidence."""
    caption: str
    """The true method and layer."""


class PadReading(Record):
    name: str
    level: str
    """The nearest level of the chart."""
    position: float
    """On the chart's row: 0 is its first swatch and 1 its second."""
    verdict: Verdict


class Call(Record):
    """A model's verdict."""

    verdict: Verdict
    score: float
    """The probability of abnormal."""


class Reading(Call):
    """What one model version says of one photo."""

    version: str
    pads: tuple[PadReading, ...] = ()
    note: str | None = None
    """Why the verdict is `unsure`, and what to do."""


@dataclass(frozen=True)
class Photo:
    id: int
    sha256: str
    suffix: str
    name: str
    """The file name that it first came under."""
    width: int
    height: int
    specimen_id: int


Source = Literal["label", "capture", "review", "import", "second"]
"""`second` is a blind second opinion. It is compared with the label that counts, and never takes its place."""
Action = Literal["verdict", "undo", "reread"]


class Mark(Record):
    """A box around a defect."""

    photo_id: int
    box: tuple[Fraction, Fraction, Fraction, Fraction]
    """Left, top, right and bottom, as fractions of the upright photo."""


class Answer(Record):
    """One thing that a person said about the photo on screen. It becomes one label row, however often it is sent."""

    uid: str = Field(default_factory=lambda: uuid4().hex, min_length=1, max_length=64)
    photo_id: int = Field(ge=1, lt=2**63)
    person: Name
    source: Source
    action: Action = "verdict"
    """`reread` asks for a new blind reading of a test photo."""
    verdict: Verdict | None = None
    levels: dict[str, str] = {}
    measured: dict[str, float] = {}
    """True values from a meter or an analyser, by pad name."""
    marks: tuple[Mark, ...] = Field(default=(), max_length=100)
    shown_version: str | None = Field(default=None, max_length=64)
    """The model version whose prediction was on screen. None is a blind reading."""
    shown_verdict: Verdict | None = None
    """In Review: what that version said."""
    reason: str | None = Field(default=None, max_length=500)
    """In Review: why the label was corrected."""
    explanation: Literal["right", "wrong"] | None = None
    """In Review: whether that version looked at the right place."""
    undoes: str | None = None
    """The uid of the answer that an `undo` takes back."""


class Label(Answer):
    """A stored answer."""

    id: int
    created_at: str


@dataclass(frozen=True)
class Specimen:
    id: int
    name: str | None
    group: str | None
    split: Split
    family: int
    """Shared by specimens that are linked by a group or by copies of one picture."""
    photos: tuple[Photo, ...]
    label: Label | None
    """The label that counts: the reviewer's, else the latest. On the test set, only a blind one."""
    blind: bool = False
    """A person reads it before seeing any model's verdict, as they do every test specimen."""


class Capture(Record):
    """A photo that the rig took, and what its model said."""

    uid: str
    name: str
    captured_at: str
    reading: Reading | None
    ticket: str | None = None
    """Says where to file it. The app sends it with its order, and the rig hands it back unread."""


class CurvePoint(Record):
    """How a model fitted to the first so many labels does on the test set."""

    labels: int
    wrong: int
    tested: int


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@lru_cache(maxsize=1024)
def fold(text: str) -> str:
    """Text without the differences of case, spacing and Unicode form that typing brings."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
