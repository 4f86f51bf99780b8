"""The lab's rules for trusting a model."""

from typing import Annotated

from pydantic import Field

from labeltool.profiles import Fraction
from labeltool.records import Record
from labeltool.store.workspace import Workspace

SETTING = "rules"


class Rules(Record):
    miss_rate: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    """A new version's unsure band is made wide enough for this."""
    most_missed: Fraction = 0.10
    """The miss rate must be shown to be under this. For the next two, the rate that was seen is enough."""
    most_false_alarms: Fraction = 0.10
    most_unsure: Fraction = 0.30
    fewest_tests: Annotated[int, Field(ge=1, le=1000)] = 20
    """Labels of each verdict that count as evidence, for the gate to pass a version."""
    blind_share: Fraction = 0.2
    """Of captures: those that a person reads before seeing the rig's verdict."""
    push_by_itself: bool = False
    second_opinions: Fraction = 0
    """The share of specimens that a second person reads blind."""


def load(workspace: Workspace) -> Rules:
    return Rules.model_validate_json(workspace.setting(SETTING) or "{}")


def save(workspace: Workspace, rules: Rules) -> None:
    workspace.set_setting(SETTING, rules.model_dump_json())
