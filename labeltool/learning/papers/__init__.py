"""The networks of Tufo et al. (2024) and Shih et al. (2023), and the ways in which those papers train them."""

from collections.abc import Mapping

from pydantic import JsonValue

from labeltool.learning.network import Network
from labeltool.profiles import Profile


def build(architecture: str, settings: Mapping[str, JsonValue], profile: Profile, shape: tuple[int, int]) -> Network:
    # torchvision and scikit-learn take seconds to import, which the default recipes should not pay.
    from labeltool.learning.papers.architectures import ARCHITECTURES
    from labeltool.learning.papers.network import PaperNetwork

    return PaperNetwork(ARCHITECTURES[architecture], settings, profile, shape)
