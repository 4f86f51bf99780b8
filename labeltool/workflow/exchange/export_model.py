"""Write a version as ONNX, with what someone needs to run it elsewhere."""

import io
import zipfile
from importlib import resources
from pathlib import Path

from jinja2 import Template

from labeltool.errors import LabeltoolError
from labeltool.records import Role
from labeltool.rig.runtime import open_session
from labeltool.store import audit, versions
from labeltool.store.bundle import BACKBONE, GRAPH, MANIFEST, Bundle
from labeltool.store.files import writing_whole
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import encode_png
from labeltool.vision.stripping import stripped
from labeltool.workflow import predict, rights


def export_model(workspace: Workspace, path: Path, version: str | None = None) -> None:
    """`NAME.onnx`, and beside it the other files, each named `NAME.` and something."""
    files = _files(workspace, path.stem, version)
    for name in files:
        if path.with_name(name).exists():
            raise LabeltoolError(f"{path.with_name(name)} is already there, so it was left alone. Give another name.")
    for name, data in files.items():
        with writing_whole(path.with_name(name)) as file:
            file.write(data)


def model_archive(workspace: Workspace, version: str | None = None) -> bytes:
    """The same files, as a zip."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in _files(workspace, "model", version).items():
            archive.writestr(name, data)
    return buffer.getvalue()


def exportable_versions(workspace: Workspace) -> list[str]:
    """The one on the rig, then the newest first."""
    live = versions.live(workspace)
    return sorted((one.name for one in versions.every(workspace)), key=lambda name: name != live)


def _files(workspace: Workspace, stem: str, version: str | None) -> dict[str, bytes]:
    rights.require(workspace, Role.TECHNICIAN)
    version = predict.choose_version(workspace, version)
    bundle = predict.bundle_for(workspace, version)
    files = {"onnx": bundle.read(GRAPH), MANIFEST: bundle.read(MANIFEST)}
    if BACKBONE in bundle.manifest.files:
        files[BACKBONE] = bundle.read(BACKBONE)
    if reference := bundle.reference():
        data, suffix = stripped(reference)
        files[f"reference{suffix}"] = data
    files["sample.png"], score = _sample(workspace, version, bundle)
    files["README.md"] = _readme(bundle, stem, list(files), score).encode()
    audit.note(workspace, "exported", f"The model {version}")
    return {f"{stem}.{name}": data for name, data in files.items()}


def _sample(workspace: Workspace, version: str, bundle: Bundle) -> tuple[bytes, float]:
    """A prepared picture, and its score."""
    classifier = predict.classifier_for(workspace, version)
    photo = next(map(bundle.read, bundle.manifest.samples), None) or bundle.reference()
    if photo is None:
        raise LabeltoolError(f"{predict.describe(version)} has no sample photo. Train a version, and export that.")
    prepared = classifier.preparer.prepare(photo)
    return encode_png(prepared.pixels), classifier.judge(prepared, classifier.input_for(prepared)).score


def _readme(bundle: Bundle, stem: str, names: list[str], score: float) -> str:
    session = open_session(bundle.read(GRAPH))
    template = Template(resources.files(__package__).joinpath("model_readme.md").read_text("utf-8"), trim_blocks=True)
    return template.render(
        manifest=bundle.manifest,
        stem=stem,
        names=names,
        score=score,
        inputs=session.get_inputs(),
        outputs=session.get_outputs(),
    )
