"""Arrays that can be computed again, kept in the workspace's cache folder."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from labeltool.store.files import write_whole


def save(path: Path, array: NDArray[Any], facts: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, array=array, facts=to_json(facts))
    write_whole(path, buffer.getvalue(), durable=False)


def load(path: Path) -> tuple[NDArray[Any], dict[str, Any]] | None:
    """None if it is missing or damaged."""
    try:
        with np.load(io.BytesIO(path.read_bytes())) as stored:
            return stored["array"], from_json(stored["facts"].item())
    except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
        return None
