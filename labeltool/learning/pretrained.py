"""Pretrained weights: from a folder that the lab has named, or else downloaded once from Hugging Face."""

import io
import threading
from pathlib import Path
from typing import Any

from labeltool.errors import LabeltoolError
from labeltool.records import Progress
from labeltool.resources import weights_folder

FILE = "model.safetensors"
WATCH_S = 0.1


def find_weights(model: str, progress: Progress) -> Path:
    """`model` is a name in timm, such as `resnet18.a1_in1k`."""
    remedy = f"save https://huggingface.co/timm/{model}/resolve/main/{FILE} as {model}.safetensors"
    if folder := weights_folder():
        if not (path := folder / f"{model}.safetensors").is_file():
            raise LabeltoolError(
                f"The weights folder {folder} lacks {model}. On any computer, {remedy}, and copy it there."
            )
        return path
    download = _downloads.get(model) or _downloads.setdefault(model, _Download(model))
    download.join(WATCH_S)
    while download.is_alive():
        progress(download.share, f"Downloading {model}, once: {download.megabytes:.0f} MB so far")
        download.join(WATCH_S)
    _downloads.pop(model, None)
    if download.path is None:
        raise LabeltoolError(
            f"The weights of {model} could not be downloaded. Check the connection. With no internet, {remedy} "
            "on another computer, copy it to a folder here, and name that folder on the Train page."
        )
    return download.path


class _Download(threading.Thread):
    """On a thread of its own, since reporting progress may run another job that needs the same file."""

    def __init__(self, model: str) -> None:
        super().__init__(daemon=True)
        self._repository, self.share, self.megabytes = f"timm/{model}", 0.0, 0.0
        self.path: Path | None = None
        self.start()

    def run(self) -> None:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from tqdm import tqdm

        download = self

        class Bar(tqdm):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

            def update(self, n: float | None = 1) -> None:
                super().update(n)
                download.megabytes = self.n / 1e6
                download.share = min(self.n / self.total, 0.99) if self.total else 0

        # A failure ends the thread, which writes its cause to the worker's log.
        cached = try_to_load_from_cache(self._repository, FILE)
        self.path = Path(cached if isinstance(cached, str) else hf_hub_download(self._repository, FILE, tqdm_class=Bar))


_downloads: dict[str, _Download] = {}
