"""A profile says what is inspected: a part, or a cartridge with its reference photo, pads and colour chart."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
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
        red, green, blue = bytes.fromhex(self.colour[1:])
        return red, green, blue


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


class Tolerances(Section):
    """In millimetres. A dimension with none is measured, but sorts nothing."""

    diameter: Limits | None = None
    pitch: Limits | None = None
    length: Limits | None = None


class Calibration(Section):
    mm_per_px: PositiveFloat
    size: tuple[PositiveInt, PositiveInt]
    """The width and height of the photos that it holds for."""


class Profile(Section):
    """Boxes are in the reference photo's pixels or, with no reference, in each photo's own."""

    kind: Annotated[Literal["cartridge", "part"], BeforeValidator(lambda kind: str(kind).strip().casefold())]
    name: Name
    reference: str | None = None
    illustrative: bool = False
    """The chart's colours are made up, as the built-in ones are."""
    patches: tuple[Box, ...] = ()
    pads: tuple[Pad, ...] = ()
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
        if self.patches and self.reference is None:
            raise ValueError("patches take their true colours from the reference photo; add one, or remove them")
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


def built_in_profiles() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(shipped("data").glob("*/profile.toml"))}


def load_profile(path: Path) -> tuple[Profile, bytes | None]:
    """Read a profile, and the reference photo that it names."""
    try:
        profile = Profile.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        return profile, (path.parent / profile.reference).read_bytes() if profile.reference else None
    except OSError as error:
        raise LabeltoolError(f"Cannot read {error.filename}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise LabeltoolError(f"The profile {path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise LabeltoolError(f"The profile {path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise LabeltoolError(f"The profile {path} needs a fix: {first_fault(error)}.") from error
