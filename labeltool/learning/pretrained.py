"""Pretrained weights: from a folder that the lab has named, or else downloaded once from Hugging Face."""

import io
from pathlib import Path
from typing import Any

from labeltool.errors import CancelledError, LabeltoolError
from labeltool.records import Progress
from labeltool.resources import weights_folder

FILE = "model.safetensors"


def find_weights(model: str, progress: Progress) -> Path:
    """`model` is a name in timm, such as `resnet18.a1_in1k`."""
    remedy = f"save https://huggingface.co/timm/{model}/resolve/main/{FILE} as {model}.safetensors"
    if folder := weights_folder():
        if not (path := folder / f"{model}.safetensors").is_file():
            raise LabeltoolError(
                f"The weights folder {folder} lacks {model}. On any computer, {remedy}, and copy it there."
            )
        return path
    try:
        return _download(model, progress)
    except CancelledError:
        raise
    except Exception as error:  # The hub's client and its transports share no base class.
        raise LabeltoolError(
            f"The weights of {model} could not be downloaded. Check the connection. With no internet, {remedy} "
            "on another computer, copy it to a folder here, and name that folder on the Train page."
        ) from error


def _download(model: str, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            progress(self.n / self.total if self.total else 0, f"Downloading {model}, once: {self.n / 1e6:.0f} MB")

    cached = try_to_load_from_cache(f"timm/{model}", FILE)
    return Path(cached if isinstance(cached, str) else hf_hub_download(f"timm/{model}", FILE, tqdm_class=Bar))
