"""No label is lost, and none lands on another photo."""

import random
import shutil
import time

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from labeltool.store import arrivals, labels, photos, queue, specimens
from labeltool.store.arrivals import Filing
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import encode_png
from labeltool.workflow.create import create_workspace
from tests.browser.driving import READY, all_saved, go, press, settled, showing
from tests.serving import App, eventually
from tests.specimens import say, specimen_of, verdict_of, verdicts

VERDICTS = {"n": "normal", "a": "abnormal"}
SAYS_STOPPED = "getComputedStyle(document.querySelector('.stApp'), '::after').visibility === 'visible'"

# Notes which photo is really drawn as each key goes down, by its colour and not by anything that the deck claims.
WITNESS = """addEventListener("keydown", (event) => {
    const host = [...document.querySelectorAll("div")].find((div) => div.shadowRoot?.querySelector(".deck"));
    const canvas = host.shadowRoot.querySelector(".pane canvas");
    const [red, green] = canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data;
    const seen = JSON.parse(sessionStorage.seen ?? "[]");
    sessionStorage.seen = JSON.stringify([...seen, [Math.floor(red / 16) * 16 + Math.floor(green / 16), event.key]]);
}, true)"""


@pytest.fixture(scope="module")
def coloured_folder(tmp_path_factory):
    """Photo n, named n, is of a colour that says so."""
    workspace = create_workspace(tmp_path_factory.mktemp("coloured"), "crops")
    for number in range(220):
        pixels = np.full((480, 640, 3), (number // 16 * 16 + 8, number % 16 * 16 + 8, 128), np.uint8)
        pixels[:40] = 30
        arrivals.add_photo(workspace, photos.keep_original(workspace, encode_png(pixels)), Filing(str(number)))
    return workspace.folder


@pytest.fixture
def coloured(coloured_folder, tmp_path):
    return Workspace(shutil.copytree(coloured_folder, tmp_path / "coloured"))


def stored(workspace):
    rows = workspace.db.rows("SELECT name, verdict FROM labels JOIN photos ON photos.id = photo_id ORDER BY labels.id")
    return [(int(row["name"]), row["verdict"]) for row in rows]


def open_when_idle(page, app, workspace):
    eventually(lambda: workspace.db.value("SELECT count(*) FROM jobs WHERE state = 'finished'"), 120)
    page.goto(f"{app.url}/label")
    showing(page)
    page.wait_for_timeout(1500)


def type_without_waiting(page, count):
    keys = random.Random(count).choices("na", k=count)
    for key in keys:
        pressed = time.monotonic()
        page.keyboard.press(key)
        time.sleep(max(0.06, 0.08 - (time.monotonic() - pressed)))  # A key that came late does not hurry the next.


@pytest.mark.parametrize("upset", ["none", "reload", "restart"])
def test_200_labels_typed_80_ms_apart_are_each_stored_on_the_photo_that_was_showing(page, coloured, upset):
    page.add_init_script(WITNESS)
    with App.serving(coloured.folder) as app:
        open_when_idle(page, app, coloured)
        if upset == "none":
            type_without_waiting(page, 200)
        else:
            type_without_waiting(page, 80)
            if upset == "reload":
                page.route("**/answers", lambda route: route.abort())  # So that some are unsent when the page goes.
            else:
                app.kill()
                page.wait_for_function(SAYS_STOPPED)
                page.wait_for_timeout(4000)  # By now Streamlit would have opened its dialog, which takes the keys.
            type_without_waiting(page, 20)
            expect(page.locator(".saving")).to_contain_text("not yet saved")
            assert len(stored(coloured)) <= 80
            if upset == "reload":
                expect(page.locator(".unsent-notice")).to_contain_text("The app is not answering")
                page.reload()
                page.unroute("**/answers")
            else:
                app.start()
            all_saved(page)
            page.wait_for_function(f"!({SAYS_STOPPED})")
            showing(page)
            eventually(lambda: not coloured.db.value("SELECT count(*) FROM jobs WHERE state = 'running'"), 120)
            page.wait_for_timeout(1500)
            type_without_waiting(page, 100)
        all_saved(page)
        seen = [(number, VERDICTS[key]) for number, key in page.evaluate("JSON.parse(sessionStorage.seen)")]
    assert len({number for number, _ in seen}) == 200
    assert stored(coloured) == seen


def test_a_held_key_a_double_click_and_two_keys_at_once_each_label_one_photo(page, coloured):
    with App.serving(coloured.folder) as app:
        open_when_idle(page, app, coloured)
        for _ in range(6):
            page.keyboard.down("a")
            page.wait_for_timeout(60)
        page.keyboard.up("a")
        page.get_by_role("button", name="N ✓ Normal").dblclick(delay=60)
        page.wait_for_timeout(100)
        page.evaluate("for (const key of 'na') document.dispatchEvent(new KeyboardEvent('keydown', {key}))")
        expect(page.locator(".notice")).to_contain_text("not counted")
        page.keyboard.press("Control+a")
        page.get_by_test_id("stPopoverButton").first.click()
        page.get_by_label("Your name").fill("")
        page.get_by_label("Your name").press_sequentially("Anna", delay=60)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Anna")).to_be_visible()
        page.keyboard.press("Escape")
        page.locator(".title").click()
        press(page, "n")
        all_saved(page)
    assert [verdict for _, verdict in stored(coloured)] == ["abnormal", "normal", "normal", "normal"]
    assert coloured.db.value("SELECT person FROM labels ORDER BY id DESC") == "Anna"


def test_no_photo_is_labelled_before_a_slow_server_has_shown_it(page, coloured):
    with App.serving(coloured.folder) as app:
        held = []
        page.route("**/screen.jpg", lambda route: held.append(route))
        page.goto(f"{app.url}/label")
        eventually(lambda: page.wait_for_timeout(50) or held)
        type_without_waiting(page, 5)
        held[0].continue_()
        shown = showing(page)
        page.wait_for_timeout(50)
        type_without_waiting(page, 5)
        all_saved(page)
    assert coloured.db.column("SELECT photo_id FROM labels") == [shown]


def test_levels_suggestions_skip_and_undo(page, trained):
    for specimen in specimens.every(trained):
        say(trained, specimen.photos[0], action="undo", undoes=specimen.label.uid)

    def skip_to(text):
        while showing(page) and text not in page.locator(".states").inner_text():
            press(page, "s")
        return photos.get(trained, showing(page))

    with App.serving(trained.folder) as app:
        page.goto(f"{app.url}/label")
        suggested = skip_to("Abnormal")
        press(page, "Enter")
        blind = skip_to("Test photo")
        expect(page.get_by_role("button", name="Accept suggestion")).to_be_disabled()
        expect(page.locator(".swatch.read")).to_have_count(0)
        for key in ("3", "1", "z", "n"):
            press(page, key)
        expect(page.locator(".notice")).to_contain_text("pH is set to an abnormal level")
        page.get_by_role("button", name="GL positive").click()
        press(page, "a")
        press(page, "Backspace")
        expect(page.locator(READY)).to_have_attribute("data-photo", str(blind.id))
        all_saved(page)
        assert verdict_of(trained, blind) is None
        press(page, "a")
        all_saved(page)
    accepted, read = specimen_of(trained, suggested).label, specimen_of(trained, blind).label
    assert (accepted.verdict, accepted.shown_version) == ("abnormal", "v1")
    assert (read.levels, read.shown_version) == ({"SG": "1.015", "pH": "2", "GL": "positive"}, None)
    assert queue.count_waiting(trained) == 58


def test_review_keeps_its_photos_when_others_arrive_and_sends_a_test_photo_for_a_blind_reading(page, trained):
    def disagree(specimen):
        say(trained, specimen.photos[0], "abnormal")
        return specimen.photos[0]

    normal = {
        split: [s for s in specimens.labelled(trained, split) if s.label.verdict == "normal"]
        for split in ("train", "test")
    }
    tested = disagree(normal["test"][0])
    with App.serving(trained.folder) as app:
        page.goto(f"{app.url}/review")
        while showing(page) != tested.id:
            press(page, "s")
        newcomer = disagree(normal["train"][-1])
        page.wait_for_timeout(500)
        assert press(page, "n") == tested.id
        expect(page.locator(".notice")).to_contain_text("Sent for a blind reading")
        all_saved(page)
        assert verdict_of(trained, tested) == verdict_of(trained, newcomer) == "abnormal"
        go(page, "Label")
        expect(page.locator(".states")).to_contain_text("without a suggestion")
        assert press(page, "n") == tested.id
        all_saved(page)
    assert verdict_of(trained, tested) == "normal"
    assert [row.action for row in labels.history(trained, tested.specimen_id)][-2:] == ["reread", "verdict"]


def test_a_grid_labels_exactly_the_photos_that_were_set_and_undoes_them_in_one_step(page, coloured):
    def cells():
        expect(page.locator(READY)).to_be_visible()
        return [int(cell.get_attribute("data-photo")) for cell in page.locator(".cell").all()]

    def standing():
        all_saved(page)
        return {one.photos[0].id: one.label.verdict for one in specimens.every(coloured) if one.label}

    with App.serving(coloured.folder) as app:
        page.goto(f"{app.url}/label")
        page.get_by_role("radio", name="Grid of look-alikes").click()
        expect(page.locator(".cell")).to_have_count(12)
        first = cells()
        for index in (0, 4, 4, 11):
            page.locator(".cell").nth(index).click()
        press(page, "Enter")
        expected = {first[0]: "normal", first[4]: "abnormal", first[11]: "normal"}
        assert standing() == expected

        second = cells()
        assert not set(first) & set(second)
        press(page, "a")
        press(page, "Enter")
        assert standing() == expected | {second[0]: "abnormal"}
        cells()
        press(page, "Enter")
        assert len(standing()) == 4
        press(page, "Backspace")
        press(page, "Backspace")
        assert standing() == {}


def test_a_deck_that_loads_after_it_was_replaced_leaves_the_live_one_running(page, coloured):
    load_late = """async (workspace) => {
        const parentElement = document.createElement("div");
        parentElement.innerHTML = await (await fetch("/deck/deck.html")).text();
        const data = {workspace, mode: "grid", kind: "cartridge", pads: [], query: {}};
        (await import("/deck/mount.js")).mount({parentElement, data});
        return parentElement.querySelectorAll(".deck").length;
    }"""
    with App.serving(coloured.folder) as app:
        page.goto(f"{app.url}/label")
        showing(page)
        assert page.evaluate(load_late, coloured.uid) == 1
        photo = photos.get(coloured, press(page, "a"))
        eventually(lambda: page.wait_for_timeout(50) or verdict_of(coloured, photo) == "abnormal", 30)


def test_two_tabs_get_different_photos_and_a_new_order_leaves_the_photo_on_screen(page, coloured):
    with App.serving(coloured.folder) as app:
        tabs = [page, page.context.new_page()]
        for tab in tabs:
            tab.goto(f"{app.url}/label")
        waiting = showing(tabs[0])
        labelled = [press(tabs[1], "na"[turn % 2]) for turn in range(20)]
        all_saved(tabs[1])
        eventually(lambda: page.wait_for_timeout(100) or "16 labels" in (queue.stamp(coloured) or ""))
        page.wait_for_timeout(2500)
        assert showing(tabs[0]) == waiting
        labelled += [press(tabs[0], "n") for _ in range(20)]
        all_saved(tabs[0])
    assert len(set(labelled)) == 40
    assert coloured.db.column("SELECT photo_id FROM labels ORDER BY id") == labelled


def test_a_grid_takes_over_the_photos_that_its_tab_held_one_at_a_time(page, trained):
    for specimen in specimens.labelled(trained, "train")[:20]:
        say(trained, specimen.photos[0], action="undo", undoes=specimen.label.uid)
    with App.serving(trained.folder) as app:
        eventually(lambda: queue.stamp(trained))
        page.goto(f"{app.url}/label")
        showing(page)
        eventually(lambda: page.wait_for_timeout(50) or trained.db.value("SELECT count(*) FROM claims") == 20)
        page.get_by_role("radio", name="Grid of look-alikes").click()
        expect(page.locator(".cell:visible")).to_have_count(12)
        expect(page.locator(READY)).to_be_visible()
        assert all(cell.get_attribute("data-photo") for cell in page.locator(".cell").all())


def test_labels_given_on_a_full_disk_wait_and_every_page_stays_plain(page, coloured):
    with App.serving(coloured.folder) as app:
        page.goto(f"{app.url}/label")
        given = [press(page, "a")]
        all_saved(page)
        before = app.process.rlimit(psutil.RLIMIT_FSIZE)
        app.process.rlimit(psutil.RLIMIT_FSIZE, (4000, before[1]))
        given.append(press(page, "a"))
        expect(page.locator(".saving")).to_contain_text("1 kept here")
        expect(page.locator(".unsent-notice")).to_contain_text("room")
        for name in ("Capture", "Review", "Rig", "Records", "Photos", "Backup", "Train"):
            go(page, name)
            settled(page)
            expect(page.get_by_test_id("stException")).to_have_count(0)
        app.process.rlimit(psutil.RLIMIT_FSIZE, before)
        expect(page.locator(".unsent-notice")).to_be_hidden()
        assert "Traceback" not in app.log.read_text()
    saved = {name: verdict for name, verdict in verdicts(coloured).items() if verdict}
    assert saved == {photos.get(coloured, photo).name: "abnormal" for photo in given}
