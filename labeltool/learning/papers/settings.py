"""The settings that the papers' recipes share. `models/convnet3-4.toml` and `models/vgg16.toml` say what each means."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from labeltool.profiles import Section

Side = Annotated[int, Field(ge=48, le=1024)]
Rate = Annotated[float, Field(gt=0, le=1)]


class Settings(Section):
    size: tuple[Side, Side]

    epochs: PositiveInt
    epoch_steps: PositiveInt
    batch: Annotated[int, Field(ge=2)]
    optimiser: Literal["adam", "adamw"]
    learning_rate: Rate
    head_learning_rate: Rate | None = None
    weight_decay: Annotated[float, Field(ge=0, le=1)]
    schedule: Literal["constant", "adaptive", "one-cycle"]

    crops: tuple[PositiveInt, ...] = ()
    sharpness: tuple[NonNegativeFloat, ...] = ()
    shift: Annotated[float, Field(ge=0, le=0.5)] = 0
    rotation: Annotated[float, Field(ge=0, le=180)] = 0
    flips: bool = False

    folds: NonNegativeInt = 0
    hold_out: bool = False
    runs: PositiveInt = 1

    @model_validator(mode="after")
    def _check_trials(self) -> Self:
        if self.folds == 1:
            raise ValueError("folds is 1; use 2 or more, or 0 for no cross-validation")
        if self.runs > 1 and not self.hold_out:
            raise ValueError("the best of several runs is chosen on held-out photos; set hold_out = true, or runs = 1")
        return self
