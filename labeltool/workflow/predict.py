"""Ask a model version what it makes of photos."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from labeltool.errors import BadPhotoError, LabeltoolError
from labeltool.records import Call, Photo, Progress, Reading, Specimen, Verdict, unheard
from labeltool.rig.classifier import Classifier
from labeltool.store import readings, versions
from labeltool.store.bundle import Bundle
from labeltool.store.versions import CHART
from labeltool.store.workspace import Workspace
from labeltool.workflow import background, features
from labeltool.workflow.exchange.sources import Source, find_sources
from labeltool.workflow.preparing import in_threads, prepared

CLASSIFIERS_KEPT = 3

_classifiers: dict[str, Classifier] = {}


def choose_version(workspace: Workspace, asked: str | int | None = None) -> str:
    """The one asked for, else the live one, else the newest, else the chart alone."""
    if asked:
        return f"v{asked}" if str(asked).isdecimal() else str(asked).casefold()
    version = versions.live(workspace) or latest(workspace)
    if version is None:
        raise LabeltoolError("There is no model yet, and no chart to read from. Label some photos, then train.")
    return version


def trained_version(workspace: Workspace, asked: str | None = None) -> str:
    """The one asked for, else the newest."""
    name = choose_version(workspace, asked) if asked else versions.newest(workspace)
    if name is None or name == CHART:
        raise LabeltoolError("There is no trained version for that. Train one first.")
    return name


def latest(workspace: Workspace) -> str | None:
    return versions.newest(workspace) or (CHART if workspace.profile.has_chart else None)


def on_rig(workspace: Workspace) -> str | None:
    """Until the first push, the rig reads from the chart alone."""
    return versions.live(workspace) or (CHART if workspace.profile.has_chart else None)


def describe(version: str) -> str:
    return "the chart alone (not yet validated)" if version == CHART else version


def short_name(version: str | None) -> str:
    return "Chart alone" if version == CHART else version or "None yet"


def is_ready(workspace: Workspace, version: str) -> bool:
    """Whether it can be used without waiting for the worker."""
    return version != CHART or versions.chart_is_made(workspace)


def bundle_for(workspace: Workspace, version: str) -> Bundle:
    if version == CHART:
        if not workspace.profile.has_chart:
            raise LabeltoolError("This profile has no chart. Label some photos, then train.")
        with suppress(LabeltoolError):  # Like all else in the cache, it is made again if it is missing or damaged.
            bundle = versions.bundle(workspace, CHART)
            bundle.rig_files()
            return bundle
        background.wait_for(workspace, background.submit(workspace, "chart"))
    return versions.bundle(workspace, version)


def digest_of(workspace: Workspace, version: str) -> str:
    return versions.digest(workspace, version) or bundle_for(workspace, version).digest


def classifier_for(workspace: Workspace, version: str) -> Classifier:
    digest = digest_of(workspace, version)
    classifier = _classifiers.pop(digest, None) or Classifier(bundle_for(workspace, version))
    _classifiers[digest] = classifier
    for old in list(_classifiers)[:-CLASSIFIERS_KEPT]:
        _classifiers.pop(old, None)
    return classifier


def read_stored(
    workspace: Workspace, version: str, photos: Sequence[Photo], progress: Progress = unheard
) -> dict[int, Reading]:
    """By photo id. Each is computed once and remembered."""
    known = readings.saved(workspace, version, (photo.id for photo in photos))
    unread = [photo for photo in photos if photo.id not in known]
    if not unread:
        return known
    classifier = classifier_for(workspace, version)
    pinned = workspace.pinned(classifier.setup)
    features.compute_missing(pinned, classifier.backbone, unread, progress)
    fresh = {}
    for done, photo in enumerate(unread):
        progress(done / len(unread), f"{version} is reading photo {done + 1} of {len(unread)}")
        seen = prepared(pinned, photo)
        fresh[photo.id] = classifier.judge(seen, features.model_input(pinned, classifier.backbone, photo, seen))
    with workspace.db.writing():
        if version != CHART or workspace.setup.framing == pinned.setup.framing:  # Or the chart has changed meanwhile.
            readings.save(workspace, fresh)
    return known | fresh


def worst_view(specimen: Specimen, by_photo: Mapping[int, Call]) -> Photo:
    """One bad view decides for the specimen."""
    order = [Verdict.NORMAL, Verdict.UNSURE, Verdict.ABNORMAL]
    return max(specimen.photos, key=lambda photo: (order.index(by_photo[photo.id].verdict), by_photo[photo.id].score))


def worst_calls(chosen: Iterable[Specimen], by_photo: Mapping[int, Call]) -> dict[int, Call]:
    """By specimen id."""
    return {specimen.id: by_photo[worst_view(specimen, by_photo).id] for specimen in chosen}


def predict_files(
    workspace: Workspace, paths: Sequence[Path], version: str
) -> Iterator[tuple[str, Reading | BadPhotoError]]:
    """Each file's path with its reading, or with the reason that it has none. Nothing is stored."""
    sources = find_sources(paths).sources
    if not sources:
        raise LabeltoolError("There are no photos there. Give photo files, or a folder of them.")
    classifier = classifier_for(workspace, version)

    def read(source: Source) -> tuple[str, Reading | BadPhotoError]:
        try:
            return str(source.content), classifier.read(source.read())
        except BadPhotoError as error:
            return str(source.content), error

    return in_threads(read, sources)
