"""How well people agree with each other, and with a model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from labeltool.profiles import Profile
from labeltool.records import Label, Progress, Reading, Verdict, unheard
from labeltool.stats.readers import Concord
from labeltool.store import opinions, specimens
from labeltool.store.workspace import Workspace
from labeltool.workflow import predict, retrain

OVERALL = "Verdict"
MOST_PAIRS = 2000

Said = Mapping[str, Verdict]
"""One reader's verdict on a specimen under `OVERALL`, and on each pad that they read."""


def between_people(workspace: Workspace) -> dict[str, Concord]:
    """The first reader against the second, on the latest second opinions."""
    profile, pairs = workspace.profile, opinions.pairs(workspace, most=MOST_PAIRS).values()
    return _concords(profile, ((_by_person(profile, first), _by_person(profile, second)) for first, second in pairs))


def against_model(workspace: Workspace, version: str, progress: Progress = unheard) -> dict[str, Concord]:
    """On the test set, which people read blind and no model learned from."""
    profile, tested = workspace.profile, retrain.tested_specimens(workspace)
    said = predict.read_stored(workspace, version, specimens.photos_of(tested), progress)
    pairs = ((one.label, said[predict.worst_view(one, said).id]) for one in tested if one.label)
    return _concords(profile, ((_by_person(profile, label), _by_model(reading)) for label, reading in pairs))


def _by_person(profile: Profile, label: Label) -> Said:
    """A normal verdict vouches for every pad. An abnormal one speaks only for those whose level was set."""
    assert label.verdict is not None
    said = {OVERALL: label.verdict}
    for pad in profile.pads:
        if label.verdict == Verdict.NORMAL:
            said[pad.name] = Verdict.NORMAL
        elif level := pad.level(label.levels.get(pad.name, "")):
            said[pad.name] = Verdict.NORMAL if level.normal else Verdict.ABNORMAL
    return said


def _by_model(reading: Reading) -> Said:
    return {OVERALL: reading.verdict} | {pad.name: pad.verdict for pad in reading.pads}


def _concords(profile: Profile, pairs: Iterable[tuple[Said, Said]]) -> dict[str, Concord]:
    by_name = defaultdict(list)
    for first, second in pairs:
        for name in first.keys() & second.keys():
            by_name[name].append((first[name], second[name]))
    names = (OVERALL, *(pad.name for pad in profile.pads if pad.levels))
    return {name: Concord.of(by_name[name]) for name in names if name in by_name}
