import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeltool.learning.picking import pick
from labeltool.store import specimens
from labeltool.store.queue import release
from labeltool.workflow import cache, predict, queue, retrain
from labeltool.workflow.preparing import prepare_missing
from labeltool.workflow.trust import sample
from tests.serving import eventually, labeltool, rows_of
from tests.specimens import add, forget_the_pass, say


def unlabel(workspace, chosen):
    for specimen in chosen:
        say(workspace, specimen.photos[0], action="undo", undoes=specimen.label.uid)


def dealt(workspace, holder, count, ahead=()):
    return queue.deal(workspace, queue.Wanted(holder=holder, count=count, ahead=ahead, held=ahead))


def ids(deal):
    return [card.id for card in deal.cards]


@given(st.integers(0, 10_000), st.integers(0, 30), st.booleans())
def test_picks_are_distinct_free_and_repeatable(seed, count, scored):
    rng = np.random.default_rng(seed)
    given_ = rng.normal(size=(20, 4)), rng.random(20), rng.random(20) < 0.3, count
    scores = rng.random(20) if scored else None
    picks = [one.index for one in pick(*given_, scores=scores)]
    assert len(set(picks)) == len(picks) == min(count, (~given_[2]).sum())
    assert not given_[2][picks].any()
    assert picks == [one.index for one in pick(*given_, scores=scores)]


@pytest.mark.parametrize("scores", [None, np.full(20, 0.5)])
def test_near_duplicates_are_held_back(scores):
    originals = np.random.default_rng(0).normal(size=(10, 6))
    picks = pick(np.vstack([originals, originals + 1e-4]), np.ones(20), np.zeros(20, bool), 8, scores=scores)
    assert len({one.index % 10 for one in picks}) == 8


def test_the_command_lists_what_the_label_page_would_give_and_those_labels_count(trained, tmp_path):
    training, tested = specimens.labelled(trained, "train"), specimens.labelled(trained, "test")
    forget_the_pass(trained)
    unlabel(trained, [*training[24:], *tested])
    rows = rows_of(labeltool("-w", trained.folder, "queue", "--count", 100).stdout)
    assert sorted(row["file"] for row in rows) == sorted(one.photos[0].name for one in (*training[24:], *tested))
    for words in ("least sure", "drawn at random", "kept back to test"):
        assert any(words in row["reason"] for row in rows[:5])
    table = tmp_path / "answers.csv"
    other = {"normal": "abnormal", "abnormal": "normal"}  # The same label again would be taken for an old table.
    answers = (f"{one.photos[0].name},{other[one.label.verdict]}" for one in (*training[24:], *tested))
    table.write_text("\n".join(["file,label", *answers]))
    labeltool("-w", trained.folder, "import", "--labels", table)
    assert len(sample.fair_sample(trained)) == 60

    unlabel(trained, specimens.every(trained))
    picks = queue.up_next(trained, 10)
    assert [one.id for one, _ in picks] == ids(dealt(trained, "tab", 10))
    assert len({reason for _, reason in picks}) > 2 and not any("sure" in reason for _, reason in picks)


def test_new_photos_are_said_to_be_pending_until_they_are_in_order(workspace):
    for seed in range(10):
        add(workspace, seed)
    assert dealt(workspace, "tab", 1).pending
    eventually(lambda: not dealt(workspace, "tab", 1).pending)


def test_two_people_get_different_photos_and_a_fair_share(workspace):
    for seed in range(20):
        add(workspace, seed)
    first = ids(dealt(workspace, "one", 48))
    assert len(first) == 20
    assert ids(dealt(workspace, "two", 48)) == []
    assert dealt(workspace, "one", 0, first).share == 10
    dealt(workspace, "one", 0, first[:10])
    second = ids(dealt(workspace, "two", 48))
    assert sorted(second) == sorted(first[10:])
    assert dealt(workspace, "one", 0, first[:11]).lost == (first[10],)
    release(workspace, "two")
    assert sorted(ids(dealt(workspace, "one", 48, first[:10]))) == sorted(second)


def test_a_test_photo_never_comes_in_a_grid(trained):
    unlabel(trained, specimens.every(trained))
    queue.up_next(trained, 1)
    cards = queue.deal(trained, queue.Wanted(holder="tab", count=60), alike=True).cards
    assert len(cards) == 48
    assert not any(card.test for card in cards)


def test_the_learning_curve_ends_at_the_trained_versions_errors(trained):
    assert retrain.learning_curve(trained) is None
    retrain.draw_curve(trained)
    curve = retrain.learning_curve(trained)
    assert curve.is_current
    points = curve.points
    assert [point.labels for point in points] == [6, 12, 24, 36, 48]
    tested = specimens.labelled(trained, "test")
    said = predict.read_stored(trained, "v1", specimens.photos_of(tested))
    wrong = sum((said[one.photos[0].id].score >= 0.5) != (one.label.verdict == "abnormal") for one in tested)
    assert (points[-1].wrong, points[-1].tested) == (wrong, 12)


def test_the_cache_is_trimmed_to_its_budget_but_never_of_labelled_photos(workspace):
    added = [add(workspace, seed) for seed in range(6)]
    prepare_missing(workspace, added)
    paths = [cache.path_for(workspace, "prepared", photo) for photo in added]
    cache.trim(workspace, keep=added[:2], budget_bytes=3.5 * paths[0].stat().st_size)
    assert sum(path.exists() for path in paths) == 3
    cache.trim(workspace, keep=added[:2], budget_bytes=0)
    assert [path.exists() for path in paths] == [True] * 2 + [False] * 4
