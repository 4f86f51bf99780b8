import shutil
import subprocess
import sys

import numpy as np
import pytest

from labeltool import processes
from labeltool.errors import LabeltoolError
from labeltool.records import Method
from labeltool.rig.simulator import crop_like_paper, specimen_at
from labeltool.store import arrivals, jobs, photos, readings, specimens, versions
from labeltool.store.arrivals import Filing
from labeltool.store.bundle import WEIGHTS
from labeltool.store.workspace import Setup
from labeltool.vision.decode import encode_png
from labeltool.workflow import background, predict, queue, retrain
from labeltool.workflow.explain import explain_stored
from tests.serving import children_with, eventually
from tests.specimens import add, say, verdicts


def opposite(specimen):
    return "normal" if specimen.label.verdict == "abnormal" else "abnormal"


def test_test_labels_change_nothing_a_correction_is_learned_from_and_a_version_can_be_made_again(trained):
    first = versions.bundle(trained, "v1")
    for specimen in specimens.labelled(trained, "test"):
        say(trained, specimen.photos[0], opposite(specimen))
    second = versions.bundle(trained, retrain.retrain(trained))
    assert second.read(WEIGHTS) == first.read(WEIGHTS)
    assert (second.manifest.slope, second.manifest.unsure_between) == (
        first.manifest.slope,
        first.manifest.unsure_between,
    )

    wrong = specimens.labelled(trained, "train")[0]
    say(trained, wrong.photos[0], opposite(wrong), source="review", shown_version="v2")
    third = versions.bundle(trained, retrain.retrain(trained))
    assert set(first.manifest.label_ids) ^ set(third.manifest.label_ids) == {
        wrong.label.id,
        specimens.get(trained, wrong.id).label.id,
    }
    assert third.read(WEIGHTS) != first.read(WEIGHTS)

    again = retrain.retrain(trained, like="v1")
    first, again = (predict.read_stored(trained, name, photos.every(trained)) for name in ("v1", again))
    assert all((one.verdict, one.score) == (again[key].verdict, again[key].score) for key, one in first.items())


def test_labels_make_a_better_model_than_the_chart(trained):
    results = retrain.compare(trained, ["v1", "chart"])
    assert results["v1"].right.total == 12
    assert results["v1"].right.count > results["chart"].right.count


def test_no_labels_and_one_class_get_a_plain_message(workspace):
    with pytest.raises(LabeltoolError, match="no labels"):
        retrain.retrain(workspace)
    for seed in range(10):
        say(workspace, add(workspace, seed, split="train"), "normal")
    with pytest.raises(LabeltoolError, match="abnormal"):
        retrain.retrain(workspace)
    say(workspace, add(workspace, 10, split="train"), "abnormal")
    assert retrain.retrain(workspace) == "v1"


def test_a_cancelled_retrain_makes_no_version(trained):
    shutil.rmtree(trained.cache)
    job = retrain.start(trained)
    eventually(lambda: background.look_at(trained, job).state == "running")
    background.cancel(trained, job)
    assert background.latest(trained, "train").state == "cancelled"
    assert retrain.retrain(trained) == "v2"


def test_a_killed_worker_fails_its_job_and_loses_nothing(trained):
    before = verdicts(trained)
    shutil.rmtree(trained.cache)
    job = retrain.start(trained)
    eventually(lambda: background.look_at(trained, job).state == "running")
    children_with(str(trained.folder))[0].kill()
    with pytest.raises(LabeltoolError, match="worker stopped"):
        background.wait_for(trained, job)
    assert verdicts(trained) == before
    assert retrain.retrain(trained) == "v2"


def test_readings_of_a_chart_that_changed_meanwhile_are_not_remembered(trained):
    def change_the_chart(*_):
        trained.add_setup(Setup(trained.profile.model_copy(update={"patches": ()}), trained.reference))

    photo = specimens.labelled(trained, "train")[0].photos[0]
    assert photo.id in predict.read_stored(trained, "chart", [photo], change_the_chart)
    assert not readings.saved(trained, "chart", [photo.id])


def test_an_idle_worker_ends_and_the_next_page_wakes_one(trained, monkeypatch):
    hasty = f"from labeltool import worker; worker.REST_AFTER_S = 0.1; worker.main([{str(trained.folder)!r}])"
    with monkeypatch.context() as patch:
        patch.setattr(processes, "start", lambda *_: subprocess.Popen([sys.executable, "-c", hasty]))
        job = background.submit(trained, "prepare", up_to=0)
    background.wake(trained)
    assert jobs.latest(trained, "prepare").id == job
    eventually(lambda: background.wake(trained) or jobs.latest(trained, "prepare").id > job)
    assert jobs.get(trained, job).state == "finished"
    eventually(lambda: jobs.latest(trained, "prepare").state == "finished")


def test_a_test_photo_is_dealt_with_nothing_that_gives_its_label_away(trained):
    for specimen in specimens.every(trained):
        say(trained, specimen.photos[0], action="undo", undoes=specimen.label.uid)
    dealt = queue.deal(trained, queue.Wanted(holder="tab", count=60)).cards
    assert [card.views[0].reading is None for card in dealt] == [card.test for card in dealt]
    assert all(".jpg" not in card.model_dump_json() for card in dealt if card.test)
    assert any(card.test for card in dealt[:30]) and any(card.test for card in dealt[30:])


def test_one_mislabelled_crop_does_not_blank_the_overlays_of_its_like(workspace):
    added = []
    for number in range(33):
        crop = crop_like_paper(specimen_at({"OX": "positive"} if number >= 16 else {}), np.random.default_rng(number))
        original = photos.keep_original(workspace, encode_png(crop))
        added.append(arrivals.add_photo(workspace, original, Filing(f"{number}.png", split="train"))[0])
        say(workspace, added[-1], "abnormal" if number > 16 else "normal")
    version = retrain.retrain(workspace)
    assert all(explain_stored(workspace, version, photo, Method.IG).attribution.strength > 0.3 for photo in added[17:])


def test_an_overlay_does_not_wait_for_a_long_retrain(trained):
    job = retrain.start(trained, "convnet3-4")
    eventually(lambda: "left" in background.look_at(trained, job).message)
    photo = next(one for one in specimens.labelled(trained, "train") if one.label.verdict == "abnormal").photos[0]
    assert explain_stored(trained, "v1", photo, Method.IG).attribution.strength > 0
    assert background.look_at(trained, job).state == "running"
