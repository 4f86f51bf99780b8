"""What a person has marked and typed so far, on the way to a cartridge's profile."""

from typing import Any, Self
from uuid import uuid4

from pydantic import Field

from labeltool.records import Record
from labeltool.vision.swatches import Clicks, Spot

PAD, BLANK = "pad", "blank"


class Standard(Record):
    """A photo of a strip at known levels."""

    photo: str
    """Its name among the draft's files, which is its SHA-256."""
    title: str
    levels: dict[str, str] = Field(default_factory=dict)
    """Level ids by pad id, for the pads that it is a standard for."""


class Draft(Record):
    """Names are kept by id, apart from the marks, so that a mark that is deleted and brought back has its own."""

    uid: str = Field(default_factory=lambda: uuid4().hex)
    base: int
    """The version of the profile that it started from."""
    step: int = 0
    name: str
    reference: str | None = None
    boxes: tuple[Spot, ...] = ()
    chart: str | None = None
    clicks: Clicks = Clicks()
    clicked_on: str | None = None
    standards: tuple[Standard, ...] = ()
    names: dict[str, str] = Field(default_factory=dict)
    normal: dict[str, bool] = Field(default_factory=dict)
    values: dict[str, str] = Field(default_factory=dict)
    """As typed, for the levels whose value was edited."""
    dropped: frozenset[str] = frozenset()
    """Levels of the saved profile that are to go."""
    window: tuple[float | None, float | None] = (None, None)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def with_chart(self, photo: str) -> Self:
        """Clicks belong to one photo, and are still there if that one is chosen again."""
        return self.but(chart=photo, clicked_on=photo, clicks=self.clicks if photo == self.clicked_on else Clicks())

    def name_of(self, named: str) -> str:
        return self.names.get(named, "").strip()

    def standard(self, photo: str) -> Standard | None:
        return next((standard for standard in self.standards if standard.photo == photo), None)

    @property
    def pads(self) -> dict[str, str]:
        """Their names, by id."""
        ids = [spot.id for spot in self.boxes if spot.tool == PAD]
        return {pad: self.name_of(pad) or f"Pad {number}" for number, pad in enumerate(ids, 1)}

    @property
    def standards_in_use(self) -> list[Standard]:
        """Those that give a level of some pad."""
        return [standard for standard in self.standards if standard.levels.keys() & self.pads.keys()]
