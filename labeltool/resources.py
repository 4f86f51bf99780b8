"""Where things are: the folders that ship with the program, and the workspace."""

from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).resolve().parent

FOLDER_VARIABLE = "LABELTOOL_WORKSPACE"


def shipped(folder: Literal["pages", "models", "data"]) -> Path:
    """They lie inside the package in a wheel, and beside it in a checkout."""
    packed = PACKAGE / "shipped" / folder
    return packed if packed.is_dir() else PACKAGE.parent / folder
