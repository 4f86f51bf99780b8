"""Accounts, sign-ins and rights, against a real database."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from argon2 import PasswordHasher
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labeltool.errors import LabeltoolError, NotAllowedError
from labeltool.records import Answer, Role
from labeltool.store import accounts, sessions
from labeltool.workflow import demo, label, rights
from labeltool.workflow.access import passwords, people, sign_in
from labeltool.workflow.access.passwords import TooManyTriesError
from labeltool.workflow.push import push
from labeltool.workflow.rights import SignInError
from labeltool.workflow.set_up import change_profile
from tests.people import PASSWORD, signed_in, staff, token_of
from tests.specimens import add, say, specimen_of, verdict_of

OTHER_PASSWORD = "another long phrase"


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))


@pytest.fixture
def lab(workspace):
    return staff(workspace)


@pytest.fixture
def wait(monkeypatch):
    """Stops the clock, and moves it on by so many seconds."""
    clock = [time.time()]
    monkeypatch.setattr(sessions, "time", lambda: clock[-1])
    return lambda seconds: clock.append(clock[-1] + seconds)


def answer_as(handle, photo, verdict=None, **fields):
    return say(handle, photo, verdict, person=handle.actor.name, **fields)


def guess(lab, name):
    with pytest.raises(NotAllowedError) as refusal:
        token_of(lab, name, "not the password")
    return refusal.value


def deeds(workspace):
    return [(row["person"], row["action"]) for row in workspace.db.rows("SELECT * FROM audit ORDER BY id")]


def test_without_accounts_any_name_has_every_right_until_they_are_turned_on(workspace):
    guest, photo = sign_in.identify(workspace, None, "Kim"), add(workspace, 1, split="train")
    say(guest, photo, "normal", person="Kim's earlier name")
    answer_as(guest, photo, "abnormal", source="review")
    people.make_administrator(guest, "Kim", PASSWORD)
    with pytest.raises(SignInError):
        answer_as(guest, photo, "normal", source="review")
    with pytest.raises(SignInError):
        people.make_administrator(guest, "Latecomer", PASSWORD)
    assert verdict_of(workspace, photo) == "abnormal"


def test_the_demo_alone_switches_role(workspace):
    guest = sign_in.identify(workspace, None)
    with pytest.raises(NotAllowedError):
        demo.switch_role(guest, Role.TECHNICIAN)
    workspace.set_setting(demo.DEMO_SETTING, "filled")
    demo.switch_role(guest, Role.TECHNICIAN)
    assert (rights.role_now(guest), rights.role_now(workspace)) == (Role.TECHNICIAN, Role.ADMINISTRATOR)


def test_neither_a_password_nor_a_token_is_stored(lab):
    token = token_of(lab, "  tESS ")
    guess(lab, PASSWORD)
    stored = b"".join(path.read_bytes() for path in lab.folder.glob("labeltool.db*"))
    assert sign_in.identify(lab, token).actor.name == "Tess"
    assert token.encode() not in stored
    assert PASSWORD.encode() not in stored
    with pytest.raises(SignInError):
        sign_in.identify(lab, sign_in.identify(lab, token).actor.session)


@pytest.mark.parametrize(
    ("name", "deed"),
    [
        ("Tess", push),
        ("Rita", lambda handle: change_profile(handle, handle.setup, "nothing")),
        ("Rita", lambda handle: people.add(handle, "Max", Role.TECHNICIAN, PASSWORD)),
        ("Rita", lambda handle: people.make_administrator(handle, "Rita", PASSWORD)),
        ("Rita", lambda handle: people.set_role(handle, "Rita", Role.ADMINISTRATOR)),
        ("Rita", lambda handle: people.set_enabled(handle, "Tess", enabled=False)),
        ("Rita", lambda handle: people.reset_password(handle, "Ada", OTHER_PASSWORD)),
        ("Rita", lambda handle: people.set_idle_minutes(handle, 600)),
        ("Rita", lambda handle: people.turn_off(handle, PASSWORD)),
    ],
)
def test_a_role_is_refused_what_is_above_it(lab, name, deed):
    with pytest.raises(NotAllowedError, match=r"Only an? (reviewer|administrator)"):
        deed(signed_in(lab, name))


def test_a_technician_changes_only_their_own_label(lab):
    tess, tom, rita = (signed_in(lab, name) for name in ("Tess", "Tom", "Rita"))
    photo = add(lab, 1, split="train")
    answer_as(tess, photo, "normal")
    second = answer_as(tess, photo, "abnormal")
    for fields in (
        {"verdict": "normal"},
        {"verdict": "abnormal"},
        {"verdict": "normal", "source": "import"},
        {"verdict": "normal", "source": "review"},
        {"action": "undo", "undoes": second.uid},
        {"action": "reread"},
    ):
        with pytest.raises(NotAllowedError, match="Only a reviewer"):
            answer_as(tom, photo, **fields)
    answer_as(tom, photo, "normal", source="second")
    assert verdict_of(lab, photo) == "abnormal"
    answer_as(tess, photo, action="undo", undoes=second.uid)
    answer_as(rita, photo, "unreadable", source="review")
    with pytest.raises(NotAllowedError, match="Rita has labelled this"):
        answer_as(tess, photo, "normal")


def test_a_blind_reading_is_allowed_once_for_each_request(lab):
    tess, tom, rita = (signed_in(lab, name) for name in ("Tess", "Tom", "Rita"))
    photo = add(lab, 1, split="test")
    answer_as(tess, photo, "normal")
    request = answer_as(rita, photo, action="reread", source="review")
    answer_as(rita, photo, action="undo", undoes=request.uid, source="review")
    with pytest.raises(NotAllowedError):
        answer_as(tom, photo, "abnormal")
    answer_as(rita, photo, action="reread", source="review")
    answer_as(tom, photo, "abnormal")
    with pytest.raises(NotAllowedError):
        answer_as(tess, photo, "normal")
    assert specimen_of(lab, photo).label.person == "Tom"


def test_an_answer_that_awaits_its_author_fails_the_request_and_is_not_called_refused(lab):
    photo, tess = add(lab, 1), signed_in(lab, "Tess")
    answers = [Answer(photo_id=photo.id, person="Tess", source="label", verdict="normal")]
    sign_in.sign_out(tess)
    for handle in (tess, signed_in(lab, "Ada")):
        with pytest.raises(SignInError):
            label.record_all(handle, answers)
    assert label.record_all(signed_in(lab, "Tess"), answers) == {}
    assert verdict_of(lab, photo) == "normal"


def test_changes_reach_a_handle_that_is_already_open(lab):
    ada, rita, tess = (signed_in(lab, name) for name in ("Ada", "Rita", "Tess"))
    people.set_role(ada, "Rita", Role.TECHNICIAN)
    assert rights.role_now(rita) == Role.TECHNICIAN
    people.reset_password(ada, "Rita", OTHER_PASSWORD)
    people.set_enabled(ada, "Tess", enabled=False)
    with pytest.raises(NotAllowedError):
        token_of(lab, "Tess")
    people.set_enabled(ada, "Tess", enabled=True)
    for ended in (rita, tess):
        with pytest.raises(SignInError):
            rights.require(ended, Role.TECHNICIAN)
    assert deeds(lab)[-6:] == [
        ("Tess", "signed in"),
        ("Ada", "changed a role"),
        ("Ada", "reset a password"),
        ("Ada", "disabled an account"),
        ("Tess", "was refused a sign-in"),
        ("Ada", "enabled an account"),
    ]


def test_changing_ones_password_needs_the_old_one_and_signs_other_browsers_out(lab):
    here, there = signed_in(lab, "Tess"), signed_in(lab, "Tess")
    with pytest.raises(NotAllowedError):
        people.change_own_password(here, "not the password", OTHER_PASSWORD)
    people.change_own_password(here, PASSWORD, "caf\u00e9 on the corner")
    assert rights.role_now(here) == rights.role_now(signed_in(lab, "Tess", "cafe\u0301 on the corner"))
    with pytest.raises(SignInError):
        rights.role_now(there)


def test_only_activity_puts_off_the_idle_time_and_only_for_a_day(lab, wait):
    busy, idle = signed_in(lab, "Tess"), signed_in(lab, "Tom")
    wait(29 * 60)
    rights.require(idle, Role.TECHNICIAN)
    sign_in.note_activity(busy)
    wait(2 * 60)
    sign_in.note_activity(idle)
    people.set_idle_minutes(lab, 720)
    with pytest.raises(SignInError):
        rights.role_now(idle)
    for _ in range(2):
        sign_in.note_activity(busy)
        wait(11 * 3600)
    sign_in.note_activity(busy)
    assert rights.role_now(busy) == Role.TECHNICIAN
    wait(2 * 3600)
    with pytest.raises(SignInError):
        rights.role_now(busy)


@pytest.mark.parametrize("name", ["Tess", "Nobody"])
def test_each_wait_after_five_wrong_passwords_is_twice_the_last(lab, wait, name):
    assert not any(isinstance(guess(lab, name), TooManyTriesError) for _ in range(5))
    for seconds in (15, 30, 60):
        with pytest.raises(TooManyTriesError, match=f"{seconds} seconds"):
            token_of(lab, name.upper())
        wait(seconds)
        assert "is wrong" in str(guess(lab, name))
    assert signed_in(lab, "Tom").actor.name == "Tom"


def test_guesses_at_once_or_at_many_names_are_slowed_too(lab, wait):
    with ThreadPoolExecutor(8) as pool:
        for names, checked in ((["Tess"] * 12, 5), ([f"Name {number}" for number in range(30)], 15)):
            refusals = pool.map(lambda name: guess(lab, name), names)
            assert sum(not isinstance(refusal, TooManyTriesError) for refusal in refusals) == checked
    people.make_administrator(lab, "Tess", OTHER_PASSWORD)
    assert signed_in(lab, "Tess", OTHER_PASSWORD).actor.role == Role.ADMINISTRATOR


@pytest.mark.parametrize(
    ("name", "password", "message"),
    [
        ("TESS ", PASSWORD, "already has"),
        (" ", PASSWORD, "A name needs"),
        ("Te\u200bss", PASSWORD, "invisible"),
        ("Max", "too short", "10 to 200"),
        ("Max", "1212121212", "too easy"),
        ("Max Mustermann", "max mustermann", "too easy"),
    ],
)
def test_a_bad_account_is_refused_plainly(lab, name, password, message):
    with pytest.raises(LabeltoolError, match=message):
        people.add(lab, name, Role.TECHNICIAN, password)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(["Ada", "Rita"]), st.sampled_from([*Role, "enable", "disable"])), max_size=6))
def test_no_series_of_changes_leaves_no_administrator(lab, changes):
    for name, change in changes:
        with suppress(LabeltoolError):
            if isinstance(change, Role):
                people.set_role(lab, name, change)
            else:
                people.set_enabled(lab, name, enabled=change == "enable")
        assert any(one.enabled and one.role == Role.ADMINISTRATOR for one in accounts.every(lab))


def test_turning_accounts_off_keeps_them_but_no_sign_in(lab):
    ada, token = signed_in(lab, "Ada"), token_of(lab, "Tess")
    people.turn_off(ada, PASSWORD)
    people.make_administrator(sign_in.identify(lab, None), "Ada", OTHER_PASSWORD)
    with pytest.raises(SignInError):
        sign_in.identify(lab, token)
    assert signed_in(lab, "Rita").actor.role == Role.REVIEWER
