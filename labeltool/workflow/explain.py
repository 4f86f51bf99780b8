"""Show why a version decided as it did. The worker computes each map once, into the cache."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from labeltool.errors import LabeltoolError
from labeltool.records import Attribution, Method, ModelInput, Photo, Prepared
from labeltool.store import specimens
from labeltool.store.files import writing_whole
from labeltool.store.workspace import Workspace
from labeltool.vision import overlay
from labeltool.vision.decode import decode, encode_png
from labeltool.workflow import background, cache, features, predict
from labeltool.workflow.exchange.sources import Source
from labeltool.workflow.preparing import prepared
from labeltool.workflow.trust.evidence import Evidence, audit


@dataclass(frozen=True)
class Explanation:
    attribution: Attribution
    prepared: Prepared

    @classmethod
    def over(cls, found: Attribution, seen: Prepared) -> Self:
        """From a map over the model's input, which may be patches."""
        return cls(replace(found, values=overlay.enlarged(found.values, seen.pixels.shape)), seen)

    def layer(self, size: tuple[int, int]) -> NDArray[np.uint8]:
        """RGBA, to lay over the photo at this width and height."""
        return overlay.paint(self.attribution, self.prepared.regions, size)


def explain_stored(workspace: Workspace, version: str, photo: Photo, method: Method) -> Explanation:
    return _explain(workspace, version, photo.sha256, *seen_by(workspace, version, photo), method)


def seen_by(workspace: Workspace, version: str, photo: Photo) -> tuple[Prepared, ModelInput]:
    classifier = predict.classifier_for(workspace, version)
    workspace = workspace.pinned(classifier.setup)
    seen = prepared(workspace, photo)
    return seen, features.model_input(workspace, classifier.backbone, photo, seen)


def evidence_of(workspace: Workspace, version: str, photo: Photo, found: Explanation) -> Evidence:
    profile = predict.classifier_for(workspace, version).setup.profile
    reading = predict.read_stored(workspace, version, [photo])[photo.id]
    label = specimens.get(workspace, photo.specimen_id).label
    return audit(profile, photo, found.prepared, found.attribution, reading, label)


def write_explanation(workspace: Workspace, version: str, file: Path, method: Method, out: Path) -> str:
    """Write the overlay (.png) or the map (.npy) at the photo's size, and return its caption. Nothing is stored."""
    if out.suffix.casefold() not in (".png", ".npy"):
        raise LabeltoolError(f"Give a name that ends in .png for the overlay or .npy for the map, not {out.name}.")
    if out.exists() and out.samefile(file):
        raise LabeltoolError("That would overwrite the photo. Give another name for the overlay.")
    data, key = Source(file.name, file).read(), uuid4().hex
    classifier = predict.classifier_for(workspace, version)
    photo, seen = decode(data), classifier.preparer.prepare(data)
    try:
        found = _explain(workspace, version, key, seen, classifier.input_for(seen), method)
    finally:
        for path in (workspace.cache / "maps").glob(f"*/{key}-*"):
            path.unlink()
    with writing_whole(out, durable=False) as written:
        if out.suffix.casefold() == ".png":
            written.write(encode_png(overlay.compose(photo, found.attribution, seen.regions)))
        else:
            np.save(written, overlay.project(found.attribution.values, seen.regions, (photo.shape[1], photo.shape[0])))
    return found.attribution.caption


def _explain(
    workspace: Workspace, version: str, key: str, seen: Prepared, given: ModelInput, method: Method
) -> Explanation:
    """The worker finds the model's input in `<map>.asked.npz`, and answers in `<map>.npz`."""
    if not seen.regions:
        raise LabeltoolError(f"There is nothing to explain. {seen.problem}")
    stem = stem_for(workspace, version, key, method)
    if (found := cache.load(answer_path(workspace, stem))) is None:
        cache.save(question_path(workspace, stem), given, {})
        background.wait_for(
            workspace, background.submit(workspace, "explain", version=version, method=method, stem=stem)
        )
        found = cache.load(answer_path(workspace, stem))
    if found is None:
        raise LabeltoolError("The cache was emptied while the overlay was being made. Try again.")
    values, facts = found
    return Explanation.over(Attribution(values, **facts), seen)


def stem_for(workspace: Workspace, version: str, key: str, method: Method) -> str:
    return f"maps/{predict.digest_of(workspace, version)[:16]}/{key}-{method}"


def question_path(workspace: Workspace, stem: str) -> Path:
    return workspace.cache / f"{stem}.asked.npz"


def answer_path(workspace: Workspace, stem: str) -> Path:
    return workspace.cache / f"{stem}.npz"
