"""What is reported for a specimen, and how it is found again."""

import random
import time
from dataclasses import replace
from datetime import date, timedelta
from itertools import combinations

import pytest

from labeltool.errors import LabeltoolError, NotAllowedError
from labeltool.records import Actor, Role
from labeltool.store import audit, photos, readings, results
from labeltool.store.days import bounds
from labeltool.store.results import Search
from labeltool.workflow.lab import bench, lots, records, reports
from tests.lab import NEXT_YEAR, order, shoot
from tests.specimens import add, say, specimen_of

TODAY = date.today()
TRAIN, OTHER_TRAIN, TEST = "S-2", "S-3", "S-4"


def titles(workspace, **search):
    return [row.title for row in records.search(workspace, Search(**search)).rows]


def test_the_result_is_the_reviewers_else_the_technicians_else_the_models_unconfirmed(workspace):
    def reported():
        result = results.get(workspace, photo.specimen_id)
        return records.verdict_words(workspace, result.verdict), records.standing_words(result)

    photo = shoot(workspace, TRAIN, "abnormal")
    assert reported() == ("▲ Abnormal screen (presumptive)", "Unconfirmed")
    say(workspace, photo, "normal", person="Tom")
    assert reported() == ("✓ Normal", "Confirmed by Tom")
    say(workspace, photo, "abnormal", person="Rosa", source="review", reason="pH is 3")
    say(workspace, photo, "normal", person="Sam", source="second")
    assert reported() == ("▲ Abnormal screen (presumptive)", "Reviewed by Rosa")
    (entry,) = records.audit_log(workspace, audit.Search(action="corrected a label")).rows
    assert (entry.person, entry.detail) == ("Rosa", f"{TRAIN} was normal by Tom, now abnormal. Reason: pH is 3")
    for report in (reports.of_specimen(workspace, photo.specimen_id), reports.of_day(workspace, TODAY)):
        assert "Tom labelled it normal" in report
    with pytest.raises(NotAllowedError):
        records.audit_log(workspace.acting_as(Actor("Tom", Role.TECHNICIAN)), audit.Search())


def test_nothing_gives_away_the_models_verdict_on_a_test_specimen_until_it_has_been_read(workspace):
    def shown():
        return reports.of_specimen(workspace, photo.specimen_id) + reports.of_day(workspace, TODAY)

    said = {"verdict": "unsure", "pads": [{"name": "pH", "level": "telltale", "position": 0, "verdict": "unsure"}]}
    bench.again(workspace, shoot(workspace, TEST, **said).specimen_id, "retake")
    photo = shoot(workspace, **said)
    assert specimen_of(workspace, photo).split == "test"
    assert titles(workspace, verdict="unsure") == []
    assert "telltale" not in shown()
    assert "it: unsure" not in shown()
    say(workspace, photo, "normal")
    assert "telltale" in shown()
    assert "it: unsure" in shown()
    say(workspace, photo, action="reread", source="review")
    assert "telltale" not in shown()


def test_an_imported_photo_goes_by_its_file_name_unless_that_could_give_a_test_label_away(workspace):
    plain, tested = add(workspace, 1, split="train"), add(workspace, 2, split="test")
    assert set(titles(workspace)) == {"1.png", f"Photo {tested.id}"}
    assert "2.png" not in reports.of_specimen(workspace, tested.specimen_id)
    photos.path_of(workspace, plain).unlink()
    assert "missing or damaged" in reports.of_specimen(workspace, plain.specimen_id)


def test_a_part_that_the_line_rejected_for_its_size_is_not_reported_normal(workspace):
    photo = add(workspace, 1, split="train")
    readings.add_capture(workspace, photo, order(workspace, "normal"), sorted_to="too large")
    result = results.get(workspace, photo.specimen_id)
    assert (result.verdict, records.remarks(result)) == ("abnormal", "Sorted to too large")


def test_each_filter_finds_just_its_specimens_with_the_unresolved_first(workspace):
    say(workspace, shoot(workspace.acting_as(Actor("Anna")), "S_9%"), "abnormal", person="Rosa")
    shoot(workspace, TRAIN, "normal", version="v2")
    lots.set_mode(workspace, "lots")
    lot = lots.open_lot(workspace, "A", NEXT_YEAR)
    time.sleep(0.002)
    say(workspace, shoot(workspace, OTHER_TRAIN), "normal")
    assert titles(workspace) == titles(workspace, days=(TODAY, TODAY)) == [TRAIN, OTHER_TRAIN, "S_9%"]
    assert titles(workspace, days=(TODAY - timedelta(days=9), TODAY - timedelta(days=1))) == []
    assert (
        titles(workspace, text="s_") == titles(workspace, person="Anna") == titles(workspace, person="Rosa") == ["S_9%"]
    )
    assert titles(workspace, text="%") == []
    assert titles(workspace, verdict="normal") == [TRAIN, OTHER_TRAIN]
    assert (titles(workspace, lot_id=lot.id), titles(workspace, version="v2")) == ([OTHER_TRAIN], [TRAIN])
    assert results.versions(workspace) == ["v1", "v2"]


def test_no_search_reads_the_whole_table(workspace):
    full = {"text": "S", "days": (TODAY, TODAY), "person": "A", "verdict": "normal", "lot_id": 1, "version": "v1"}
    for names in (chosen for size in range(3) for chosen in combinations(full, size)):
        sql, values = results.query(replace(Search(), **{name: full[name] for name in names}), count=51, skip=0)
        plan = [row["detail"] for row in workspace.db.rows(f"EXPLAIN QUERY PLAN {sql}", values)]
        assert not any(step.startswith("SCAN") for step in plan), (names, plan)


def test_the_written_results_stay_true_through_any_mix_of_deeds(workspace):
    rng, taken, given = random.Random(3), [shoot(workspace)], []
    for step in range(120):
        photo, deed = photos.get(workspace, rng.choice(taken).id), rng.choice("cilurm")
        if deed == "c":
            taken.append(shoot(workspace, f"S-{step}", rng.choice(["normal", "abnormal", None])))
        elif deed == "i":
            taken.append(add(workspace, step, group=rng.choice("ab"), split=rng.choice(["train", "test"])))
        elif deed == "l":
            given.append((photo, say(workspace, photo, rng.choice(["normal", "abnormal", "unreadable"]))))
        elif deed == "u" and given:
            photo, answer = given.pop(rng.randrange(len(given)))
            say(workspace, photo, action="undo", undoes=answer.uid)
        elif deed == "r":
            bench.again(workspace, photo.specimen_id, "retake")
            taken.append(shoot(workspace))
        elif deed == "m":
            add(workspace, step)
            taken.append(add(workspace, step, specimen="merged"))
        written, true = (
            workspace.db.rows(f"SELECT * FROM {name} ORDER BY id") for name in ("results", "current_results")
        )
        assert written == true
    first, second = (records.search(workspace, Search(), page) for page in range(2))
    assert first.has_more == (len(true) > records.PAGE)
    assert sorted(row.id for row in (*first.rows, *second.rows)) == [row["id"] for row in true]


def test_reports_keep_names_as_text_and_need_no_other_file(workspace):
    photo = shoot(workspace.acting_as(Actor("<b>Eve")), "<script>oops()</script>")
    for report in (reports.of_specimen(workspace, photo.specimen_id), reports.of_day(workspace, TODAY)):
        assert "&lt;script&gt;" in report
        assert not any(raw in report for raw in ("<script", "<b>Eve", "http://", "https://"))
        assert report.count("src=") == report.count('src="data:image/jpeg') == 1


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs to set the time zone")
def test_a_day_is_the_labs_own_also_when_the_clocks_change(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        found = bounds(date(2026, 3, 29), date(2026, 3, 29))
    time.tzset()
    assert found == ("2026-03-28T23:00:00", "2026-03-29T22:00:00")


def test_a_mistyped_id_is_corrected_on_record_but_never_merged_into_another(workspace):
    mistyped, _ = add(workspace, 1, specimen="123"), add(workspace, 2, specimen="A-1234")
    with pytest.raises(LabeltoolError, match="Another specimen"):
        records.correct_id(workspace, mistyped.specimen_id, "a-1234", "Typo")
    records.correct_id(workspace, mistyped.specimen_id, "A-123", "Typo")
    assert [row.title for row in records.search(workspace, results.Search(text="a-123")).rows] == ["A-123", "A-1234"]
    assert records.audit_log(workspace, audit.Search()).rows[0].detail == "123 is now A-123. Reason: Typo"
