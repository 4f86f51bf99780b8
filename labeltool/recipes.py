"""A recipe says which network to train, and with what settings. Each is a TOML file in `models/`."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue, PositiveFloat, ValidationError

from labeltool.errors import LabeltoolError, first_fault
from labeltool.profiles import Name, Profile, Section, read_toml
from labeltool.resources import shipped

Choices = Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
"""A setting that lists values to try."""


class Recipe(Section):
    name: Name
    """The stem of its file."""
    title: Name
    network: Name
    needs: Literal["cartridge", "chart", "part"] | None = None
    """What the profile must be or have."""
    backbone: bool = False
    """The network takes the frozen backbone's features, not pixels."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """The network checks these when it is built."""

    def suits(self, profile: Profile) -> bool:
        return profile.has_chart if self.needs == "chart" else self.needs in (None, profile.kind)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in shipped("models").glob("*.toml"))


def load_recipe(name: str) -> Recipe:
    if name not in recipe_names():
        raise LabeltoolError(f"There is no recipe named {name!r}. Choose one of: {', '.join(recipe_names())}.")
    path = shipped("models") / f"{name}.toml"
    try:
        return Recipe.model_validate(read_toml(path, "recipe") | {"name": name})
    except ValidationError as error:
        raise LabeltoolError(f"The recipe {path} needs a fix: {first_fault(error)}.") from error


def default_recipe(profile: Profile) -> Recipe:
    if profile.kind == "part":
        return load_recipe("patch-model")
    return load_recipe("pad-reader" if profile.has_chart else "colour-reader")


def recipes_for(profile: Profile) -> list[Recipe]:
    """The default first."""
    suitable = [recipe for recipe in map(load_recipe, recipe_names()) if recipe.suits(profile)]
    default = default_recipe(profile)
    return sorted(suitable, key=lambda recipe: recipe != default)
