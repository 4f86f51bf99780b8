"""Where things are: the folders that ship with the program, the workspace, and the cache that workspaces share."""

import os
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path, user_config_path

PACKAGE = Path(__file__).resolve().parent

FOLDER_VARIABLE = "LABELTOOL_WORKSPACE"
CACHE_VARIABLE = "LABELTOOL_CACHE"
WEIGHTS_VARIABLE = "LABELTOOL_WEIGHTS"


def shipped(folder: Literal["pages", "models", "data", "firmware"]) -> Path:
    """They lie inside the package in a wheel, and beside it in a checkout."""
    packed = PACKAGE / "shipped" / folder
    return packed if packed.is_dir() else PACKAGE.parent / folder


def shared_cache() -> Path:
    """For what is slow to make, and holds nothing of any lab's photos or labels."""
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("labeltool", appauthor=False))


def weights_folder() -> Path | None:
    """Where this computer keeps pretrained weights, if it is not to download them."""
    note = _weights_note()
    named = os.environ.get(WEIGHTS_VARIABLE) or (note.is_file() and note.read_text("utf-8"))
    return Path(named) if named else None


def name_weights_folder(folder: Path | None) -> None:
    _weights_note().parent.mkdir(parents=True, exist_ok=True)
    _weights_note().write_text(str(folder.resolve()) if folder else "", "utf-8")


def _weights_note() -> Path:
    return user_config_path("labeltool", appauthor=False) / "weights-folder.txt"
