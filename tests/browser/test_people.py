"""Accounts, as people meet them."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from labeltool.records import Role
from labeltool.store import accounts, sessions, specimens
from labeltool.store.workspace import Workspace
from labeltool.workflow import demo
from labeltool.workflow.access import people
from tests.browser.driving import all_saved, press, showing
from tests.people import PASSWORD, staff
from tests.serving import App, eventually
from tests.specimens import add, say, verdict_of


@pytest.fixture(scope="module")
def lab(trained_folder, tmp_path_factory):
    return staff(Workspace(shutil.copytree(trained_folder, tmp_path_factory.mktemp("people") / "lab")))


@pytest.fixture(scope="module")
def app(lab):
    with App.serving(lab.folder) as app:
        yield app


def sign_in(page, name, password=PASSWORD):
    expect(page.get_by_role("heading", name="Sign in to labeltool")).to_be_visible()
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def visit(page, app, path, name):
    page.goto(app.url + path)
    sign_in(page, name)
    expect(own_menu(page, name)).to_be_visible()


def own_menu(page, name):
    return page.get_by_role("button", name=f"{name} · ")


def type_new_password(page, password, again=None):
    page.get_by_label("New password", exact=True).fill(password)
    page.get_by_label("The same again").fill(again or password)


def offered(page):
    page.get_by_role("button", name=re.compile("^More")).click()
    expect(page.get_by_test_id("stTopNavDropdownLink").first).to_be_visible()
    links = page.get_by_test_id(re.compile("^stTopNav(Dropdown)?Link$")).all_inner_texts()
    page.keyboard.press("Escape")
    return {text.split()[-1] for text in links}


def send_from_page(page, workspace, photo_id, person):
    """As a deck that still showed the photo would."""
    return page.evaluate(
        """async ([workspace, answer]) => {
            const { Api } = await import("/deck/api.js");
            return Object.values((await new Api(workspace).post("/answers", { answers: [answer] })).refused);
        }""",
        [workspace.uid, {"photo_id": photo_id, "person": person, "source": "label", "verdict": "unreadable"}],
    )


def test_a_deep_link_to_a_fresh_server_gets_only_the_form(page, lab):
    with App.serving(lab.folder) as fresh:
        served = []
        page.on("response", lambda response: response.ok and served.append(response.url))
        page.goto(f"{fresh.url}/review")
        sign_in(page, "<b>Rita</b>")
        expect(page.get_by_role("alert")).to_contain_text("The name or the password is wrong")
        expect(page.get_by_label("Name")).to_have_value("<b>Rita</b>")
        assert served == [f"{fresh.url}/sign-in?next=%2Freview"]

        sign_in(page, "rita")
        showing(page)
        page.reload()
        showing(page)
        expect(own_menu(page, "Rita")).to_contain_text("Reviewer")
        (cookie,) = (cookie for cookie in page.context.cookies() if cookie["name"].startswith("labeltool"))
        assert cookie["httpOnly"]


def test_a_technician_cannot_push_change_the_set_up_or_correct_another(page, app, lab):
    visit(page, app, "/train", "Tess")
    expect(page.get_by_role("button", name="Retrain")).to_be_enabled()
    push = page.get_by_role("button", name="Push v1")
    people.set_role(lab, "Tess", Role.REVIEWER)
    expect(push).to_be_visible()
    people.set_role(lab, "Tess", Role.TECHNICIAN)
    expect(page.get_by_text("A reviewer pushes it")).to_be_visible()
    expect(push).to_have_count(0)
    assert offered(page) == {"Start", "Capture", "Label", "Train", "Rig", "Records", "Photos", "Lots"}
    for path in ("setup", "people", "review"):
        page.goto(f"{app.url}/{path}")
        expect(page.get_by_text(re.compile("This page is for .*administrator"))).to_be_visible()

    photo = add(lab, 1, split="train")
    page.goto(f"{app.url}/label")
    assert showing(page) == photo.id
    say(lab, photo, "abnormal", person="Tom")
    press(page, "u")
    expect(page.locator(".notice")).to_contain_text("Tom has labelled this. Only a reviewer")
    assert verdict_of(lab, photo) == "abnormal"


def test_an_unsent_label_waits_for_its_author(page, app, lab):
    photo = add(lab, 2, split="train")
    visit(page, app, "/label", "Tess")
    page.route("**/answers", lambda route: route.abort())
    assert press(page, "a") == photo.id
    expect(page.locator(".saving")).to_contain_text("1 kept here")
    sessions.end_those_of(lab, "Tess")
    expect(page.locator("#unsent")).to_contain_text("kept in this browser until Tess signs in")
    page.unroute("**/answers")

    sign_in(page, "Ada")
    expect(page.locator(".unsent-notice")).to_contain_text("Labels by Tess not yet saved: 1")
    all_saved(page)
    assert verdict_of(lab, photo) is None
    own_menu(page, "Ada").click()
    page.get_by_role("button", name="Sign out").click()

    sign_in(page, "Tess")
    saved = eventually(lambda: specimens.get(lab, photo.specimen_id).label)
    assert (saved.person, saved.verdict) == ("Tess", "abnormal")


def test_a_key_puts_off_the_idle_time_and_polling_does_not(page, app, lab):
    def idle_at():
        return lab.db.value("SELECT max(idle_at) FROM sessions WHERE account = 'tom'")

    visit(page, app, "/label", "Tom")
    at_first = idle_at()
    for polled in ("**/label/cards", "**/session") * 2:
        page.wait_for_event("requestfinished", lambda request, end=polled[2:]: request.url.endswith(end))
    assert idle_at() == at_first
    with page.expect_response("**/session/activity"):
        page.keyboard.press("Shift")
    assert idle_at() > at_first

    sessions.shorten_all(lab, 1)
    expect(page.get_by_text("You are signed out")).to_be_visible()
    expect(page.locator(".deck")).to_have_count(0)


def test_an_administrator_looks_after_people_and_they_change_their_password(page, app, lab):
    visit(page, app, "/people", "Ada")
    page.locator(".st-key-account-ada").get_by_role("button", name="Disable").click()
    expect(page.get_by_text("Ada is the last administrator")).to_be_visible()
    page.get_by_role("button", name="Add a person").click()
    page.get_by_label("Name", exact=True).fill("*Max*")
    type_new_password(page, PASSWORD, "a slip of the finger")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_text("The two passwords differ")).to_be_visible()
    type_new_password(page, PASSWORD)
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("combobox", name=re.compile("Role of .*Max")).click()
    page.get_by_role("option", name="Reviewer").click()
    eventually(lambda: accounts.find(lab, "*Max*").role == Role.REVIEWER)

    page.context.clear_cookies()
    sign_in(page, "*Max*")
    own_menu(page, "*Max*").click()
    page.get_by_role("button", name="Change password").click()
    page.get_by_label("Present password").fill(PASSWORD)
    type_new_password(page, "a phrase of my own")
    page.get_by_role("button", name="Change it").click()
    expect(page.get_by_text("Your password is changed")).to_be_visible()
    page.context.clear_cookies()
    sign_in(page, "*Max*", "a phrase of my own")
    expect(own_menu(page, "*Max*")).to_be_visible()
    people.set_enabled(lab, "*Max*", enabled=False)
    expect(page.get_by_text("You are signed out")).to_be_visible()


def test_the_demo_switches_role_with_no_sign_in_until_accounts_are_turned_on(page, workspace):
    workspace.set_setting(demo.DEMO_SETTING, "filled")
    photo = add(workspace, 1, split="train")
    say(workspace, photo, "normal", person="Tom")
    with App.serving(workspace.folder) as app:
        page.goto(f"{app.url}/people")
        own_menu(page, "").click()
        page.get_by_label("Your name, kept with each label").fill("Zoë")
        page.keyboard.press("Enter")
        expect(own_menu(page, "Zoë")).to_be_visible()
        page.get_by_role("radiogroup").get_by_text("Technician").click()
        expect(page.get_by_text("This page is for an administrator")).to_be_visible()
        assert "Only a reviewer" in send_from_page(page, workspace, photo.id, "Zoë")[0]

        demo.switch_role(workspace, Role.ADMINISTRATOR)
        page.reload()
        type_new_password(page, PASSWORD)
        page.get_by_role("button", name="Turn accounts on").click()
        sign_in(page, "Zoë")
        expect(page.get_by_role("button", name="Add a person")).to_be_visible()
