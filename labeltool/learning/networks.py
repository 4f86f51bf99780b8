"""From a recipe to its network."""

from collections.abc import Callable, Mapping
from functools import partial

from pydantic import JsonValue, ValidationError

from labeltool.errors import LabeltoolError, first_fault
from labeltool.learning import papers
from labeltool.learning.colour_reader import ColourReader
from labeltool.learning.network import Network, score
from labeltool.learning.pad_reader import PadReader
from labeltool.learning.patches.model import PatchModel
from labeltool.profiles import Profile
from labeltool.recipes import Recipe

__all__ = ["Network", "build", "score"]

NETWORKS: dict[str, Callable[[Mapping[str, JsonValue], Profile, tuple[int, int]], Network]] = {
    "pad-reader": PadReader,
    "colour-reader": ColourReader,
    "patch-model": PatchModel,
    **{name: partial(papers.build, name) for name in ("convnet3-4", "resnet18", "densenet121", "vgg16")},
}


def build(recipe: Recipe, profile: Profile, shape: tuple[int, int]) -> Network:
    """An unfitted network for prepared pictures of this height and width."""
    if recipe.network not in NETWORKS:
        raise LabeltoolError(
            f"The recipe {recipe.name} names the network {recipe.network!r}. Choose one of: {', '.join(NETWORKS)}."
        )
    try:
        return NETWORKS[recipe.network](recipe.settings, profile, shape).eval()
    except ValidationError as error:
        raise LabeltoolError(f"The settings of the recipe {recipe.name} need a fix: {first_fault(error)}.") from error
