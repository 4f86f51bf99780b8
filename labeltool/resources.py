"""Where things are: the folders that ship with the program, the workspace, and the cache that workspaces share."""

import os
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

PACKAGE = Path(__file__).resolve().parent

FOLDER_VARIABLE = "LABELTOOL_WORKSPACE"
CACHE_VARIABLE = "LABELTOOL_CACHE"


def shipped(folder: Literal["pages", "models", "data"]) -> Path:
    """They lie inside the package in a wheel, and beside it in a checkout."""
    packed = PACKAGE / "shipped" / folder
    return packed if packed.is_dir() else PACKAGE.parent / folder


def shared_cache() -> Path:
    """For what is slow to make, and holds nothing of any lab's photos or labels."""
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("labeltool", appauthor=False))
