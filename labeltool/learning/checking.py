"""Run the checks for shortcuts, leaks and drift on a workspace's photos."""

from collections.abc import Iterator, Sequence

import numpy as np

from labeltool.learning.drift import Sight, odd_ways
from labeltool.learning.leaks import near_duplicates, sketch
from labeltool.learning.shortcuts import UncheckableError, background_check
from labeltool.records import Photo, Progress, Rgb, Specimen, Verdict, staged
from labeltool.store import labels, photos, referrals, reports, specimens, versions
from labeltool.store.reports import Checks, Drift, Leak, Shortcut
from labeltool.store.workspace import Workspace
from labeltool.vision.foreground import SIDE
from labeltool.vision.geometry import resize
from labeltool.workflow.pictures import thumbnail
from labeltool.workflow.preparing import in_threads, prepare_missing, prepared
from labeltool.workflow.retrain import tested_specimens

MOST_FOR_BACKGROUND = 400
EXAMPLES = 3
USUAL_PHOTOS, NEW_PHOTOS, FEWEST_NEW = 200, 20, 10
ONLY_PADS = "The model sees only the pads, so the background cannot mislead it."


def check(workspace: Workspace, version: str, progress: Progress) -> Checks:
    workspace = workspace.pinned(versions.bundle(workspace, version).setup())
    training, tested = specimens.labelled(workspace, "train"), tested_specimens(workspace)
    leaks = _leaks(workspace, specimens.photos_of(tested), specimens.photos_of(training), staged(progress, 0, 0.6))
    try:
        shortcut = _shortcut(workspace, training[:MOST_FOR_BACKGROUND], staged(progress, 0.6, 1))
    except UncheckableError as error:
        return Checks(shortcut=None, unchecked=str(error), leaks=leaks)
    return Checks(shortcut=shortcut, unchecked=None, leaks=leaks)


def watch_drift(workspace: Workspace, progress: Progress) -> None:
    """Compare the newest photos with those that the live version learned from, and queue a few that are odd."""
    version, newest = versions.live(workspace), photos.last_id(workspace)
    last = reports.load(workspace, version, Drift) if version else None
    if version is None or (last and last.newest_photo_id == newest):
        return
    bundle = versions.bundle(workspace, version)
    workspace, manifest = workspace.pinned(bundle.setup()), bundle.manifest
    taught = set(manifest.label_ids)
    new = specimens.photos_of(
        one for one in specimens.newest(workspace, NEW_PHOTOS) if not one.label or one.label.id not in taught
    )
    if min(len(new), len(manifest.label_ids)) < FEWEST_NEW:
        return
    drawn = np.random.default_rng(0).permutation(manifest.label_ids)[:USUAL_PHOTOS].tolist()
    usual = [photos.get(workspace, label.photo_id) for label in labels.with_ids(workspace, drawn)]
    ways = odd_ways(_sights(workspace, usual, progress), _sights(workspace, new, progress), len(manifest.profile.pads))
    examples = {new[index]: way for way, indices in ways.items() for index in indices[:EXAMPLES]}
    with workspace.db.writing():
        if not last or ways.keys() - last.changes.keys():
            for photo, way in examples.items():
                referrals.refer(workspace, photo, "label", f"it differs from the training photos: {way}")
        changes, ids = {way: len(indices) for way, indices in ways.items()}, tuple(photo.id for photo in examples)
        reports.save(
            workspace, version, Drift(newest_photo_id=newest, compared=len(new), changes=changes, examples=ids)
        )


def _shortcut(workspace: Workspace, training: Sequence[Specimen], progress: Progress) -> Shortcut:
    if workspace.profile.pads:
        raise UncheckableError(ONLY_PADS)
    prepare_missing(workspace, [one.photos[0] for one in training], progress)
    every = ((one, prepared(workspace, one.photos[0])) for one in training)
    usable = [(one, resize(seen.pixels, (SIDE, SIDE))) for one, seen in every if seen.regions]
    abnormal = np.array([bool(one.label and one.label.verdict == Verdict.ABNORMAL) for one, _ in usable], bool)
    found = background_check([pixels for _, pixels in usable], abnormal, np.array([one.family for one, _ in usable]))
    shown = np.r_[np.flatnonzero(~abnormal)[:EXAMPLES], np.flatnonzero(abnormal)[:EXAMPLES]]
    return found.model_copy(update={"examples": tuple(usable[index][0].photos[0].id for index in shown)})


def _leaks(workspace: Workspace, tested: list[Photo], training: list[Photo], progress: Progress) -> tuple[Leak, ...]:
    small = [sketch(picture) for picture in _thumbnails(workspace, [*tested, *training], progress)]
    pairs = near_duplicates(small[: len(tested)], small[len(tested) :])
    return tuple(Leak(test_photo_id=tested[one].id, training_photo_id=training[other].id) for one, other in pairs)


def _sights(workspace: Workspace, wanted: Sequence[Photo], progress: Progress) -> list[Sight]:
    prepare_missing(workspace, wanted, progress)
    seen = (prepared(workspace, photo).pixels for photo in wanted)
    return list(zip(_thumbnails(workspace, wanted, progress), seen, strict=True))


def _thumbnails(workspace: Workspace, wanted: Sequence[Photo], progress: Progress) -> Iterator[Rgb]:
    for done, small in enumerate(in_threads(lambda photo: thumbnail(workspace, photo), wanted)):
        progress(done / len(wanted), "Checking for shortcuts and leaks")
        yield small
