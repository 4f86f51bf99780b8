import threading
import time

import numpy as np
import pytest

from labeltool.errors import LabeltoolError, RigError
from labeltool.records import Call, Verdict
from labeltool.rig.client import RigClient
from labeltool.stats.agreement import Agreement
from labeltool.store import pushes, specimens, versions
from labeltool.store.rules import Rules
from labeltool.workflow import local_rig, push, retrain
from labeltool.workflow.trust import gate
from labeltool.workflow.trust.set_rules import set_rules
from tests.serving import children_with, labeltool
from tests.specimens import say

LENIENT = {"fewest_tests": 3, "most_missed": 0.5, "most_false_alarms": 0.5, "most_unsure": 0.5}


@pytest.fixture
def rig(trained):
    local_rig.start(trained)
    yield
    local_rig.stop(trained)


def running(workspace):
    status = RigClient(workspace.rig).status()
    return status.version, status.trial


def saying(normals, abnormals):
    """The verdicts that a model gives to the normal test specimens, and to the abnormal."""
    truth = [Verdict.NORMAL] * len(normals) + [Verdict.ABNORMAL] * len(abnormals)
    return Agreement.of(truth, [Call(verdict=verdict, score=0.5) for verdict in (*normals, *abnormals)])


@pytest.mark.parametrize("count", [4, 40])
@pytest.mark.parametrize(
    ("always", "fault"), [("abnormal", "False alarms"), ("unsure", "Unsure"), ("normal", "Missed")]
)
def test_a_model_with_one_answer_is_blocked_however_few_the_test_labels(always, fault, count):
    (found,) = gate.faults_of(Rules(), saying([always] * count, [always] * count), None, None, few=count < 20)
    assert found.startswith(fault)


def test_a_model_that_is_unsure_of_every_abnormal_is_blocked_although_those_are_few():
    (found,) = gate.faults_of(Rules(), saying(["normal"] * 80, ["unsure"] * 20), None, None, few=False)
    assert found.startswith("Unsure abnormals")


def test_one_more_miss_than_the_live_model_blocks_a_candidate_that_is_within_the_limits():
    candidate, live = (
        saying(["normal"] * 40, ["abnormal"] * 39 + ["normal"]),
        saying(["unsure"] * 40, ["abnormal"] * 40),
    )
    assert not gate.faults_of(Rules(), candidate, None, None, few=False)
    assert "1 against 0" in gate.faults_of(Rules(), candidate, live, None, few=False)[0]


def test_spoiled_labels_are_blocked_an_override_is_recorded_and_rollback_goes_back_step_by_step(trained, rig):
    found = gate.assess(trained, "v1")
    assert sum(found.lacking.values()) == 40 - 12 and found.folded.right.total == 48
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
    set_rules(trained, push_by_itself=True)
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
