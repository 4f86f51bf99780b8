"""A profile says what is inspected: a part, or a cartridge with its reference photo, pads and colour chart."""

import tomllib
from collections.abc import Iterable, Mapping
from itertools import permutations, product
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from labeltool.errors import LabeltoolError, first_fault
from labeltool.resources import shipped

Box = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]
"""x, y, width and height in pixels."""

Fraction = Annotated[float, Field(ge=0, le=1)]


def _check_area(area: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    if area[0] >= area[2] or area[1] >= area[3]:
        raise ValueError("give left, top, right and bottom, with some room between them")
    return area


Area = Annotated[tuple[Fraction, Fraction, Fraction, Fraction], AfterValidator(_check_area)]
"""Left, top, right and bottom, as fractions of a picture."""

Name = Annotated[str, Field(min_length=1, max_length=200)]

TABLE_COLUMNS = ("file", "label", "split", "specimen", "group", "verdict", "score", "person", "labelled_at", "sha256")
"""Columns that stand beside the pads' own in tables, so no pad can take their names."""

VALUE_SUFFIX = " value"
"""After a pad's name, it names the column of that pad's measured values."""

MOST_BOXES, MOST_LEVELS, MAX_FILE_BYTES = 200, 50, 1_000_000
_USE_SLASHES = "write / in place of each backslash"


def rgb_of(colour: str) -> tuple[int, int, int]:
    """From `#rrggbb`."""
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)


class Level(Section):
    """One swatch of the chart, with its colour as it looks in the reference photo's light."""

    name: Name
    colour: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$", validation_alias=AliasChoices("colour", "color"))]
    normal: bool
    value: Annotated[float, Field(allow_inf_nan=False)] | None = None

    @property
    def rgb(self) -> tuple[int, int, int]:
        return rgb_of(self.colour)


class Pad(Section):
    name: Name
    box: Box
    levels: tuple[Level, ...] = ()

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        _refuse_repeats((level.name for level in self.levels), f"levels of pad {self.name}")
        if len(self.levels) == 1:
            raise ValueError(f"pad {self.name} has one level; a chart row needs at least two")
        if self.levels and not any(level.normal for level in self.levels):
            raise ValueError(f"pad {self.name} has no normal level; mark at least one with normal = true")
        return self

    def level(self, name: str) -> Level | None:
        return next((level for level in self.levels if level.name == name), None)


class Limits(Section):
    low: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    high: Annotated[float, Field(allow_inf_nan=False)]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be less than high")
        return self


THREADS = {
    "M3": (0.5, 2.874, 2.980),
    "M4": (0.7, 3.838, 3.978),
    "M5": (0.8, 4.826, 4.976),
    "M6": (1.0, 5.794, 5.974),
    "M8": (1.25, 7.760, 7.972),
    "M10": (1.5, 9.732, 9.968),
}
"""Coarse threads of class 6g (ISO 965-2): the pitch, and the least and greatest major diameter, in millimetres."""

PITCH_SLACK = 0.02
"""The standard has no limits for the pitch itself. These tell one thread from another."""

Dimension = Literal["diameter", "pitch", "length"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)


class Tolerances(Section):
    """In millimetres. A dimension with none is measured, but sorts nothing."""

    thread: str | None = None
    """One of `THREADS`. It gives the diameter and the pitch their limits, unless they have their own."""
    diameter: Limits | None = None
    pitch: Limits | None = None
    length: Limits | None = None
    rejects_in_a_row: Annotated[int, Field(ge=2, le=1000)] = 5
    """So many parts that are not good suspend the line."""

    @model_validator(mode="before")
    @classmethod
    def _fill_from_thread(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("thread") is None:
            return given
        thread = str(given["thread"]).strip().upper()
        if thread not in THREADS:
            raise ValueError(f"thread must be one of {', '.join(THREADS)}; for another, give diameter and pitch")
        pitch, low, high = THREADS[thread]
        around = Limits(low=round(pitch * (1 - PITCH_SLACK), 4), high=round(pitch * (1 + PITCH_SLACK), 4))
        return {"diameter": Limits(low=low, high=high), "pitch": around, **given, "thread": thread}

    @property
    def limits(self) -> dict[Dimension, Limits]:
        """Of the dimensions that have any."""
        return {name: limits for name in DIMENSIONS if (limits := getattr(self, name))}

    def admit(self, mm: Mapping[Dimension, float]) -> bool:
        """Whether none of these sizes is outside its limits."""
        return all(limits.low <= mm[name] <= limits.high for name, limits in self.limits.items() if name in mm)


class Calibration(Section):
    mm_per_px: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    size: tuple[PositiveInt, PositiveInt]
    """The width and height of the photos that it holds for."""
    edge_px: Annotated[float, Field(ge=-10, le=10)] = 0
    """How much wider than they are things look, whatever their size. It takes pins of two sizes to find."""
    linear: bool = False
    """The camera's values are in proportion to the light, as with gamma off. Otherwise they are sRGB."""
    uncertainty: Annotated[float, Field(ge=0, le=0.1)] = 0
    """Of the scale, as a share of it, at 95%."""


class Profile(Section):
    """Boxes are in the reference photo's pixels or, with no reference, in each photo's own."""

    kind: Annotated[Literal["cartridge", "part"], BeforeValidator(lambda kind: str(kind).strip().casefold())]
    name: Name
    reference: str | None = None
    illustrative: bool = False
    """The chart's colours are made up, as the built-in ones are."""
    patches: tuple[Box, ...] = ()
    pads: tuple[Pad, ...] = ()
    blank: Box | None = None
    """A wetted area with no reagent, which shows the sample's own colour."""
    align: bool = False
    """For parts: find the one long part in the photo, and lay it level."""
    aspect: Annotated[float, Field(ge=1 / 20, le=20)] | None = None
    """For parts that are not aligned: photos are stretched to this width over height. By default, the first's."""
    region: Area | None = None
    """For parts: the only area of the photo that is looked at."""
    excluded: tuple[Area, ...] = ()
    """Areas of the prepared picture that are greyed out, so that no model can learn from them."""
    tolerances: Tolerances = Tolerances()
    calibration: Calibration | None = None
    read_window: Limits | None = None
    """For cartridges: when to read, in seconds from wetting."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.kind == "part" and (self.reference or self.patches or self.pads):
            raise ValueError("a part has no reference, patches or pads; remove them, or make it a cartridge")
        if self.kind == "cartridge" and (self.align or self.aspect):
            raise ValueError("align and aspect are for parts; a cartridge is aligned to its reference photo")
        if self.kind == "cartridge" and (self.region or self.calibration or self.tolerances != Tolerances()):
            raise ValueError("region, tolerances and calibration are for parts; remove them")
        if self.kind == "part" and self.read_window:
            raise ValueError("read_window is for cartridges; remove it")
        return self

    @property
    def awaits_aspect(self) -> bool:
        return self.kind == "part" and not self.align and self.aspect is None

    @model_validator(mode="after")
    def _check_pads(self) -> Self:
        _refuse_repeats((pad.name for pad in self.pads), "pads")
        for pad in self.pads:
            if pad.name.casefold() in TABLE_COLUMNS:
                raise ValueError(f"a pad cannot be named {pad.name}, which is a column of label tables")
            if self.has_chart and not pad.levels:
                raise ValueError(f"pad {pad.name} has no levels; give levels to every pad or to none")
        if self.patches and self.reference is None and not self.pads:
            raise ValueError("patches need a reference photo, or pads to go with; add either, or remove them")
        if self.blank and not self.pads:
            raise ValueError("a blank needs pads to go with; add them, or remove it")
        return self

    @property
    def has_chart(self) -> bool:
        return any(pad.levels for pad in self.pads)


def _refuse_repeats(names: Iterable[str], what: str) -> None:
    seen = set()
    for name in names:
        if name.casefold() in seen:
            raise ValueError(f"two {what} are named {name}; rename one")
        seen.add(name.casefold())


def fault_of_new(profile: Profile) -> str | None:
    """Slips that would let an abnormal cartridge pass, and limits. Stored profiles are not held to these."""
    if len(profile.pads) + len(profile.patches) > MOST_BOXES:
        return f"there are more than {MOST_BOXES} pads and patches; remove some"
    if any(len(pad.levels) > MOST_LEVELS for pad in profile.pads):
        return f"a pad has more than {MOST_LEVELS} levels; remove some"
    if profile.has_chart and all(level.normal for pad in profile.pads for level in pad.levels):
        return "every level is marked as normal, so nothing could be called abnormal; mark those that are not"
    for pad, other in permutations(profile.pads, 2):
        if _centred_in(pad.box, other.box):
            return f"pads {pad.name} and {other.name} lie on one another; give each its own box"
        if pad.name.casefold() == f"{other.name}{VALUE_SUFFIX}".casefold():
            return f"{pad.name} is the table column for the measured values of pad {other.name}; rename either pad"
    for pad, (number, patch) in product(profile.pads, enumerate(profile.patches, 1)):
        if _centred_in(patch, pad.box):
            return f"patch {number} lies on pad {pad.name}, and would cancel its colour; move it off the pads"
    return _fault_of_blank(profile.blank, profile) if profile.blank else None


def _fault_of_blank(blank: Box, profile: Profile) -> str | None:
    others = {f"pad {pad.name}": pad.box for pad in profile.pads}
    others |= {f"patch {number}": box for number, box in enumerate(profile.patches, 1)}
    for name, box in others.items():
        if _centred_in(blank, box) or _centred_in(box, blank):
            return f"the blank lies on {name}; move it to a wetted area with no reagent"
    return None


def _centred_in(box: Box, other: Box) -> bool:
    return all(0 < box[axis] + box[axis + 2] / 2 - other[axis] < other[axis + 2] for axis in (0, 1))


def built_in_profiles() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(shipped("data").glob("*/profile.toml"))}


def load_profile(path: Path) -> tuple[Profile, bytes | None]:
    """Read a profile, and the reference photo that it names."""
    try:
        profile = Profile.model_validate(read_toml(path, "profile"))
        if fault := fault_of_new(profile) or _fault_of_path(profile.reference or ""):
            raise LabeltoolError(f"The profile {path} needs a fix: {fault}.")
        return profile, (path.parent / profile.reference).read_bytes() if profile.reference else None
    except OSError as error:
        raise LabeltoolError(f"Cannot read {error.filename}: {error.strerror}.") from error
    except ValidationError as error:
        raise LabeltoolError(f"The profile {path} needs a fix: {first_fault(error)}.") from error


def _fault_of_path(reference: str) -> str | None:
    """TOML takes a backslash before `r`, `n` or `t` for a control character."""
    return f"in reference, {_USE_SLASHES}" if any(letter < " " for letter in reference) else None


def read_toml(path: Path, what: str) -> dict[str, Any]:
    """For a file that people type, or paste from a web page with its no-break spaces."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise LabeltoolError(f"The {what} {path} is over {MAX_FILE_BYTES // 10**6} MB. Check that it is the TOML file.")
    try:
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
    except UnicodeDecodeError as error:
        raise LabeltoolError(f"The {what} {path} is not UTF-8 text. Save it as UTF-8.") from error
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:  # Endless digits and brackets raise no TOMLDecodeError.
        hint = f" In a path, {_USE_SLASHES}." if "\\" in text else ""
        raise LabeltoolError(f"The {what} {path} is not valid TOML: {error}.{hint}") from error
