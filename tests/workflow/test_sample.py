"""Which labels count as evidence, and what the guide makes of them."""

import numpy as np
import pytest

from labeltool.records import Capture, Reading, Verdict, now
from labeltool.store import arrivals, evidence, photos, queue, results, specimens, turns
from labeltool.store.evidence import Sampled
from labeltool.store.queue import Place
from labeltool.store.tickets import Ticket
from labeltool.workflow import background, guide
from labeltool.workflow import queue as dealing
from labeltool.workflow.create import create_workspace
from labeltool.workflow.lab import capture
from labeltool.workflow.trust import review, sample
from labeltool.workflow.trust.set_rules import set_rules
from tests.specimens import add, say, specimen_of, tiny_png


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    """These tests put the queue in order themselves."""
    monkeypatch.setattr(background, "_keep_a_worker", lambda *_: None)


def counted(workspace):
    return {case.specimen_id: case.verdict for case in sample.fair_sample(workspace)}


def in_draw_order(workspace, count):
    for seed in range(count):
        add(workspace, seed, split="train")
    return specimens.load(workspace, queue.unlabelled(workspace, "train", count=count))


def captured(workspace, seed, **ticket):
    reading = Reading(version="v1", verdict="abnormal", score=0.9)
    taken = Capture(
        uid=str(seed), name=f"{seed}.png", captured_at=now(), reading=reading, ticket=Ticket(**ticket).model_dump_json()
    )
    capture.store(workspace, taken, tiny_png(seed))
    return specimen_of(workspace, photos.get(workspace, photos.last_id(workspace)))


def test_a_pick_counts_only_once_the_random_order_has_reached_it(workspace):
    order = in_draw_order(workspace, 6)
    turns.note(workspace, [order[2].id, order[5].id], "picked")
    turns.note(workspace, [order[0].id, order[3].id], "drawn")
    for place in (2, 5, 0):
        say(workspace, order[place].photos[0], "abnormal")
    assert list(counted(workspace)) == [order[0].id]
    say(workspace, order[3].photos[0], "normal")  # The second was skipped, which must not hold up the rest.
    assert set(counted(workspace)) == {order[place].id for place in (0, 2, 3)}
    for place in (1, 4):
        say(workspace, order[place].photos[0], "normal")
    assert len(counted(workspace)) == 6


@pytest.mark.parametrize("seed", range(5))
def test_however_a_model_picks_what_counts_is_a_whole_stretch_of_the_random_order(workspace, seed):
    order, rng = in_draw_order(workspace, 40), np.random.default_rng(seed)
    for _ in range(4):
        picks = rng.permutation(queue.unlabelled(workspace, "train", count=40))[:10].tolist()
        queue.replace(workspace, [Place(one, at, "a model chose it", None) for at, one in enumerate(picks)], "test")
        for card in dealing.deal(workspace, dealing.Wanted(holder="tab", count=5)).cards:
            say(workspace, photos.get(workspace, card.views[0].photo_id), "abnormal")
        found = counted(workspace)
        assert set(found) == {one.id for one in order[: len(found)]}
    assert 12 <= len(found) < 20


def test_a_label_given_or_changed_while_seeing_a_verdict_is_no_evidence_until_it_is_read_again(workspace):
    swayed, corrected = add(workspace, 0, split="train"), add(workspace, 1, split="train")
    say(workspace, swayed, "normal", shown_version="v1")
    say(workspace, corrected, "abnormal")
    say(workspace, corrected, "normal", source="review", shown_version="v1")
    assert counted(workspace) == {corrected.specimen_id: "abnormal"}
    for _ in range(2):
        review.ask_for_blind_reading(workspace, specimen_of(workspace, corrected))
    (card,) = dealing.deal(workspace, dealing.Wanted(holder="tab", count=5)).cards
    assert (card.id, card.label, card.views[0].reading) == (corrected.specimen_id, None, None)
    say(workspace, corrected, "normal")
    assert counted(workspace) == {corrected.specimen_id: "normal"} and not queue.count_waiting(workspace)


def test_copies_count_once_and_labels_taken_out_of_the_draw_lessen_what_is_drawn_after_them():
    def one(number, verdict, *, family=None, grouped=False, queued=True):
        return Sampled(number, family or number, grouped, queued, verdict and Verdict(verdict))

    rows = [one(1, "abnormal"), one(2, "normal"), one(3, None), one(4, None), one(5, None), one(6, "abnormal")]
    rows += [one(number, "abnormal", family=7, queued=False) for number in (7, 8)]
    rows += [one(number, "abnormal", family=9, grouped=True, queued=False) for number in (9, 10)]
    weights = {case.specimen_id: case.weight for case in sample.weigh(rows)}
    assert weights == {1: 1, 2: 1, 6: 0.25, 7: 0.5, 8: 0.5, 9: 1, 10: 1}


@pytest.mark.parametrize(("share", "blind", "test"), [(0, 0, 0), (0.2, 0.2, 0.2), (0.6, 0.6, 0.2), (1, 1, 0.2)])
def test_the_blind_share_of_captures_is_withheld_and_only_those_count(workspace, share, blind, test):
    set_rules(workspace, blind_share=share)
    taken = [captured(workspace, seed) for seed in range(100)]
    assert np.mean([one.blind for one in taken]) == pytest.approx(blind, abs=0.1 if 0 < blind < 1 else 0)
    assert np.mean([one.split == "test" for one in taken]) == pytest.approx(test, abs=0.1 if test else 0)
    assert evidence.count_unlabelled(workspace) == sum(one.blind for one in taken)
    for one in taken:
        assert (results.get(workspace, one.id).verdict is None) == one.blind
        assert (capture.reopen(workspace, one.id).card.views[0].reading is None) == one.blind
        say(workspace, one.photos[0], "abnormal")
    assert set(counted(workspace)) == {one.id for one in taken if one.blind}


def test_a_capture_from_the_scrap_bin_and_its_retake_are_blind_whatever_the_share(workspace):
    set_rules(workspace, blind_share=0)
    first = captured(workspace, 0, scrap=True)
    assert first.blind and captured(workspace, 1, retakes=first.id).blind


def test_a_picture_keeps_the_side_that_it_always_drew():
    assert all((arrivals._lot(text) < 0.2) == (arrivals._draw(text) % 5 == 0) for text in map(str, range(500)))


def test_the_guide_counts_down_and_says_early_when_a_folder_will_not_do(tmp_path):
    workspace = create_workspace(tmp_path / "parts", "surface")
    assert guide.look(workspace).step.text == "Add or capture 22 bad parts and 20 good parts."
    order = in_draw_order(workspace, 100)
    step = guide.look(workspace).step
    assert step.text.startswith("About 88 more labels") and "22 bad parts from a scrap bin" in step.tip
    turns.note(workspace, [one.id for one in order[:16]], "drawn")
    for place, one in enumerate(order[:16]):
        say(workspace, one.photos[0], "normal" if place else "abnormal")
    assert guide.look(workspace).step.text.startswith("Bring 19 more bad parts from a scrap bin")
    for seed in range(21):
        say(workspace, add(workspace, 200 + seed), "abnormal", source="import")
    assert guide.look(workspace).step.text == "About 6 more labels, to find 5 more good parts."
    assert not evidence.has_passed(workspace)
