import threading
import time

import numpy as np
import pytest

from labeltool.errors import LabeltoolError, RigError
from labeltool.profiles import Profile
from labeltool.records import Call, Verdict
from labeltool.rig.client import RigClient
from labeltool.stats.agreement import Agreement
from labeltool.store import pushes, specimens, versions
from labeltool.store.rules import Rules
from labeltool.workflow import guide, local_rig, push, queue, retrain
from labeltool.workflow.trust import gate, ruling
from labeltool.workflow.trust.sample import Case
from labeltool.workflow.trust.set_rules import set_rules
from tests.serving import children_with, labeltool, rows_of
from tests.specimens import forget_the_pass, say

PARTS = Profile(kind="part", name="Parts")
LENIENT = {"fewest_tests": 3, "most_missed": 0.5, "most_false_alarms": 0.5, "most_unsure": 0.5}


@pytest.fixture
def rig(trained):
    local_rig.start(trained)
    yield
    local_rig.stop(trained)


def running(workspace):
    status = RigClient(workspace.rig).status()
    return status.version, status.trial


def ruled(normals, abnormals, **rules):
    """On a model that gives these verdicts to the normal specimens, and these to the abnormal."""
    truth = [Verdict.NORMAL] * len(normals) + [Verdict.ABNORMAL] * len(abnormals)
    cases = [Case(at, at, verdict, False, 1) for at, verdict in enumerate(truth)]
    calls = {at: Call(verdict=verdict, score=0.5) for at, verdict in enumerate((*normals, *abnormals))}
    return ruling.rule_on(Rules(**rules), PARTS, cases, calls)


@pytest.mark.parametrize("count", [4, 40])
@pytest.mark.parametrize(
    ("always", "limit"), [("abnormal", "false alarms"), ("unsure", "unsure"), ("normal", "missed")]
)
def test_a_model_with_one_answer_is_blocked_with_a_remedy_however_few_the_labels(always, limit, count):
    (found,) = ruled([always] * count, [always] * count).faults
    assert found.limit == limit and "label" in found.remedy.casefold()


def test_a_model_that_is_unsure_of_every_abnormal_is_blocked_although_those_are_few():
    (found,) = ruled(["normal"] * 80, ["unsure"] * 22).faults
    assert "unsure of 22 of 22 bad parts" in found.because


@pytest.mark.parametrize(
    ("missed", "count", "status", "lacking"),
    [(0, 21, "trial", 1), (0, 22, "passed", 0), (1, 22, "trial", 16), (1, 38, "passed", 0), (3, 22, "blocked", 43)],
)
def test_it_passes_only_when_the_bound_on_misses_is_within_the_limit(missed, count, status, lacking):
    found = ruled(["normal"] * 20, ["normal"] * missed + ["abnormal"] * (count - missed))
    assert (found.status, found.lacking.get("abnormal", 0)) == (status, lacking)
    assert (found.bound <= 0.1) == (status == "passed")


def test_a_model_at_the_limit_passes_at_most_one_time_in_ten():
    rng = np.random.default_rng(0)
    for count in (22, 38, 60):
        draws = np.where(rng.random((400, count)) < 0.11, "normal", "abnormal").tolist()
        assert np.mean([ruled(["normal"] * 20, said).status == "passed" for said in draws]) <= 0.1


def test_one_more_miss_than_the_live_model_blocks_unless_that_is_unproven_and_no_use(workspace):
    def saying(normals, abnormals):
        truth = [Verdict.NORMAL] * 40 + [Verdict.ABNORMAL] * 40
        return Agreement.of(truth, [Call(verdict=verdict, score=0.5) for verdict in (*normals, *abnormals)])

    candidate = saying(["normal"] * 40, ["abnormal"] * 39 + ["normal"])
    sound, useless = (saying([verdict] * 40, ["abnormal"] * 40) for verdict in ("normal", "unsure"))
    pushes.add(workspace, "v1", "trial", trial=True, reason="", gate="")
    assert "1 against 0" in gate._worse(workspace, candidate, sound).because
    assert gate._worse(workspace, candidate, useless) is None
    pushes.add(workspace, "v1", "passed", trial=False, reason="", gate="")
    assert "1 against 0" in gate._worse(workspace, candidate, useless).because


def test_the_guide_foresees_the_gate_without_a_version_and_suggestions_wait_for_a_pass(trained, rig):
    def next_step():
        return labeltool("-w", trained.folder, "next").stdout

    def suggestions():
        return [card.views[0].reading for card in queue.deal(trained, queue.Wanted(holder="tab", count=9)).cards]

    forget_the_pass(trained)
    first, second, *_ = specimens.labelled(trained, "train")
    say(trained, first.photos[0], action="undo", undoes=first.label.uid)
    say(trained, second.photos[0], second.label.verdict, shown_version="v1")
    set_rules(trained, most_missed=0.02)
    assert "more abnormal samples" in next_step() and suggestions() == [None]
    assert rows_of(labeltool("-w", trained.folder, "train").stdout)[0]["gate"] == "trial"
    assert suggestions() == [None]

    set_rules(trained, **LENIENT | {"most_unsure": 0, "most_false_alarms": 0})
    for one in specimens.labelled(trained, "train")[:6]:
        say(trained, one.photos[0], "normal")
    assert next_step().startswith("Blocked because") and versions.newest(trained) == "v2"
    set_rules(trained, **LENIENT)
    assert next_step().startswith("You can stop: v2 passes. Push") and suggestions()[0].version == "v2"
    push.push(trained)
    assert next_step().startswith("You can stop: v2 passes, and is on the rig")


def test_spoiled_labels_are_blocked_an_override_is_recorded_and_rollback_goes_back_step_by_step(trained, rig):
    set_rules(trained, fewest_tests=40)
    found = gate.assess(trained, "v1")
    assert (found.unseen.right.total, found.tested.right.total) == (60, 12) and found.ruling.status == "trial"
    assert "as a trial" in labeltool("-w", trained.folder, "push").stderr
    assert running(trained) == ("v1", True)

    rng = np.random.default_rng(0)
    for one in specimens.labelled(trained, "train"):
        say(trained, one.photos[0], ["normal", "abnormal"][rng.integers(2)])
    spoiled = retrain.retrain(trained)
    assert gate.assess(trained, spoiled).changes
    for options, message in (({}, "Blocked"), ({"override": True}, "needs a reason")):
        with pytest.raises(LabeltoolError, match=message):
            push.push(trained, **options)
    assert running(trained) == ("v1", True)

    push.push(trained, override=True, reason="To compare")
    last = pushes.last(trained)
    assert (last.version, last.way, last.reason, last.gate[:7]) == ("v2", "override", "To compare", "Blocked")
    assert [(push.rollback(trained), running(trained)) for _ in range(2)] == [
        ("v1", ("v1", True)),
        ("chart", ("chart", False)),
    ]
    assert "no earlier version" in labeltool("-w", trained.folder, "rollback", check=False).stderr


def test_a_lab_can_have_a_version_that_passes_pushed_by_itself(trained, rig):
    set_rules(trained, push_by_itself=True, fewest_tests=40)
    retrain.retrain(trained)
    assert pushes.last(trained) is None
    set_rules(trained, **LENIENT)
    assert running(trained)[0] is None and (retrain.retrain(trained), False) == running(trained)
    retrain.retrain(trained, like="v1")
    assert running(trained) == ("v3", False)
    assert (pushes.last(trained).way, pushes.last(trained).person) == ("passed", push.AUTOMATIC.name)


def test_a_push_cut_off_at_any_point_leaves_the_rig_on_one_whole_version(trained, rig):
    bundles = [versions.bundle(trained, name) for name in ("chart", "v1")]
    RigClient(trained.rig).install(bundles[1])
    start = time.monotonic()
    RigClient(trained.rig).install(bundles[0])
    takes, on_rig = time.monotonic() - start, 0
    for share in (0.1, 0.4, 0.7, 0.85, 1):
        (process,) = children_with("rig")
        killer = threading.Timer(share * takes, process.kill)
        killer.start()
        try:
            RigClient(trained.rig).install(bundles[1 - on_rig])
            allowed = [bundles[1 - on_rig].digest]
        except RigError:
            allowed = [one.digest for one in bundles]
        killer.join()
        local_rig.stop(trained), local_rig.start(trained)
        digest = RigClient(trained.rig).status().digest
        assert digest in allowed
        on_rig = [one.digest for one in bundles].index(digest)
    assert push.supply(trained, RigClient(trained.rig), wait=True).version == "chart"  # No push was ever recorded.


def test_a_version_that_passes_but_knows_few_of_the_labels_is_to_be_retrained_first(trained):
    set_rules(trained, **LENIENT)
    later = specimens.labelled(trained, "train")[36:]
    for one in later:
        say(trained, one.photos[0], action="undo", undoes=one.label.uid)
    early = retrain.retrain(trained)
    for one in later:
        say(trained, one.photos[0], one.label.verdict)
    found = gate.assess(trained, early)
    assert found.passes and found.unseen.right.total == 60
    assert guide.up_to_date(trained).step.kind == "retrain"
    assert retrain.retrain(trained) == "v3" and guide.up_to_date(trained).step.kind == "push"
