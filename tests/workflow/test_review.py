from datetime import date, timedelta

import pytest

from labeltool.errors import LabeltoolError
from labeltool.records import Actor, Concern, Method
from labeltool.store import findings, referrals, specimens, versions
from labeltool.store.findings import Selection
from labeltool.workflow import explain, predict, queue, retrain
from labeltool.workflow.trust import model_card, opinions, review
from labeltool.workflow.trust.set_rules import set_rules
from tests.specimens import add, say, verdict_of


def dealt(workspace, version="v1", **filters):
    review.bring_up_to_date(workspace, version)
    return review.deal(workspace, Selection(version=version, **filters), count=100, held=[]).cards


def listed(workspace, version="v1", **filters):
    return [card.id for card in dealt(workspace, version, **filters)]


def clearest(workspace, verdict, split="train"):
    """Those with this label that the model agrees with most, first."""
    ordered = specimens.load(workspace, listed(workspace, view="all")[::-1])
    return [one for one in ordered if (one.label.verdict, one.split) == (verdict, split)]


def test_wrong_labels_that_a_version_learned_from_come_first_and_the_list_has_an_end(trained):
    missed, alarm = clearest(trained, "normal")[0], clearest(trained, "abnormal")[0]
    say(trained, missed.photos[0], "abnormal", person="Ada"), say(trained, alarm.photos[0], "normal")
    cards = dealt(trained, retrain.retrain(trained))
    found = {card.id: card.finding for card in cards}
    assert cards[0].id == missed.id and found[missed.id].held_out
    assert found[missed.id].concerns[:3] == (Concern.FALSE_NORMAL, Concern.DISAGREES, Concern.SUSPECT)
    assert found[alarm.id].concerns[0] == Concern.DISAGREES
    ranks = [list(Concern).index(card.finding.concerns[0]) for card in cards]
    assert ranks == sorted(ranks) and len(found) == len(cards) < 40

    assert listed(trained, "v2", person="Ada") == listed(trained, "v2", person="Ada", since=date.today()) == [missed.id]
    assert not listed(trained, "v2", until=date.today() - timedelta(days=2))
    assert len(listed(trained, "v2", concern=Concern.SAMPLED)) == 10
    out = [
        pad.name
        for pad in predict.read_stored(trained, "v2", alarm.photos)[alarm.photos[0].id].pads
        if pad.verdict != "normal"
    ]
    assert [pad.name for pad in trained.profile.pads if alarm.id in listed(trained, "v2", pad=pad.name)] == out


def test_a_reviewed_photo_stays_settled_until_the_models_verdict_changes(trained):
    one = clearest(trained, "normal")[0]
    with pytest.raises(LabeltoolError, match="needs a reason"):
        say(trained, one.photos[0], "abnormal", source="review", shown_version="v1", reason=" ")
    say(trained, one.photos[0], "abnormal", source="review", shown_version="v1", shown_verdict="normal")
    assert one.id not in listed(trained) + listed(trained, "chart")
    assert "reason: Misread" in dealt(trained, view="reviewed")[0].history[0].what

    changed = findings.of(trained, "v1")[one.id].model_copy(update={"verdict": "unsure"})
    findings.replace(trained, "v1", [changed])
    assert one.id in findings.listed(trained, Selection(version="v1"))


def test_what_the_rig_refers_is_listed_with_no_label_and_a_test_photo_blind(trained):
    sent = [add(trained, 1, split="train"), add(trained, 2, split="test")]
    for photo in sent:
        referrals.refer(trained, photo, "review", "the line could not sort it")
    cards = {card.id: card for card in dealt(trained)}
    assert [cards[photo.specimen_id].views[0].reading is None for photo in sent] == [False, True]
    say(trained, sent[0], "unreadable", source="review", shown_version="v1", shown_verdict="unsure")
    assert sent[0].specimen_id not in listed(trained)


def test_a_second_opinion_goes_blind_to_another_person_and_a_difference_to_review(trained):
    def hand(name):
        return queue.deal(trained.acting_as(Actor(name)), queue.Wanted(holder="tab", count=10)).cards

    first, *others = (one.photos[0] for one in clearest(trained, "normal")[:4])
    say(trained, others.pop(), "normal", person="Ada")
    assert not hand("Ben")
    set_rules(trained, second_opinions=1)
    for photo in (first, *others):
        say(trained, photo, "normal", person="Ada")
    assert not hand("Ada")
    dealt(trained.acting_as(Actor("Reviewer")), view="all")
    assert not hand("Reviewer")
    assert [(card.second, card.label, card.views[0].reading) for card in hand("Ben")] == [(True, None, None)] * 3

    for photo in others:
        say(trained, photo, "normal", person="Ben", source="second")
    say(trained, first, "abnormal", person="Ben", source="second", levels={"OX": "positive"})
    assert not hand("Ben") and verdict_of(trained, first) == "normal"
    (card,) = dealt(trained, concern=Concern.DISPUTED)
    assert (card.id, card.finding.concerns[0]) == (first.specimen_id, Concern.FALSE_NORMAL)
    agreed = opinions.between_people(trained)
    assert [str(agreed[name].negative) for name in ("Verdict", "OX", "pH")] == ["2 of 3", "2 of 3", "2 of 2"]
    assert opinions.against_model(trained, "v1")["Verdict"].pairs == 12


def test_evidence_on_another_pad_than_the_person_marked_is_off_target(trained):
    def evidence():
        return explain.evidence_of(
            trained, "v1", photo, explain.explain_stored(trained, "v1", photo, Method.GRADCAM_PP)
        )

    said = predict.read_stored(trained, "v1", specimens.photos_of(clearest(trained, "abnormal")))
    photo, (out,) = next(
        (one.photos[0], pads)
        for one in clearest(trained, "abnormal")
        if len(pads := [pad for pad in said[one.photos[0].id].pads if pad.verdict != "normal"]) == 1
    )
    assert (
        evidence().sentence
        == f"Abnormal: {out.name} reads {out.level}. {evidence().shares[out.name]:.0%} of the evidence is on that pad."
    )
    assert evidence().shares[out.name] > 0.9 and not evidence().off_target

    other = "GL" if out.name != "GL" else "OX"
    say(trained, photo, "abnormal", levels={other: "positive"})
    assert evidence().sentence.endswith(f"Off target: the person marked {other}.")
    trained.db.run("DELETE FROM map_checks")
    card = model_card.as_text("v1", model_card.model_card(trained, "v1"))
    assert "Off target: 1 of" in card and versions.digest(trained, "v1") in card
    assert listed(trained, concern=Concern.OFF_TARGET) == [photo.specimen_id]

    photo = clearest(trained, "normal")[0].photos[0]
    assert evidence().sentence == "Normal. The map is empty: nothing stands out as abnormal."
