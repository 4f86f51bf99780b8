"""A pad's measured value, typed on Label, Review and Capture."""

from playwright.sync_api import expect

from labeltool.store import labels, photos, specimens
from labeltool.workflow import local_rig
from tests.browser.driving import all_saved, capture, go, press, showing
from tests.serving import App
from tests.specimens import say, specimen_of

HUMAN_MS = 60


def test_a_typed_value_stays_with_its_label(page, trained):
    notice, field = page.locator(".notice"), page.get_by_label("pH value")

    def counting(photo):
        all_saved(page)
        label = specimen_of(trained, photos.get(trained, photo)).label
        return label and (label.verdict, label.levels, label.measured)

    trained.set_setting(local_rig.CAMERA_SETTING, "simulator:1")
    with App.serving(trained.folder) as app:
        page.goto(f"{app.url}/capture")
        photo, before = capture(page), labels.last_id(trained)
        for key in ("Tab", "Tab"):  # The first pad is SG.
            page.keyboard.press(key)
        page.keyboard.type("neg", delay=HUMAN_MS)
        page.keyboard.press("Enter")
        expect(notice).to_contain_text("“neg” is not a number")
        page.keyboard.type("25,0a", delay=HUMAN_MS)
        page.keyboard.press("Backspace")
        page.keyboard.type("5n", delay=HUMAN_MS)
        expect(notice).to_contain_text("Not saved: pH 25,05 is outside the normal range")
        field.click()
        page.keyboard.press("Control+a")
        page.keyboard.type("250a", delay=HUMAN_MS)
        expect(notice).to_contain_text("Not saved: pH 250 is far outside")
        assert labels.last_id(trained) == before
        page.keyboard.type("2,5a", delay=HUMAN_MS)
        assert counting(photo) == ("abnormal", {}, {"pH": 2.5})
        page.keyboard.press("Backspace")
        expect(field).to_have_value("2.5")
        assert counting(photo) is None

        go(page, "Label")
        assert showing(page) == photo
        field.click()
        page.keyboard.type("3.5", delay=HUMAN_MS)
        page.wait_for_timeout(HUMAN_MS)
        page.keyboard.type("12A4\n\n")
        expect(notice).to_contain_text("Scanned 12A4. Nothing was labelled")
        expect(field).to_have_value("3.5")
        page.route("**/answers", lambda route: route.abort())
        press(page, "a")
        expect(page.locator(".saving")).to_contain_text("1 kept here")
        page.reload()
        page.unroute("**/answers")
        assert counting(photo) == ("abnormal", {}, {"pH": 3.5})


def test_review_keeps_a_value_and_explains_itself_in_plain_words(page, trained):
    for one in specimens.every(trained):
        if one.split == "train" and one.label.verdict == "abnormal":
            say(trained, one.photos[0], "abnormal", person="Ana", measured={"pH": 3.5})
    with App.serving(trained.folder) as app:
        page.goto(f"{app.url}/review")
        page.get_by_role("radio", name="All").click()
        expect(page.locator(".count")).to_contain_text("60 left")
        while showing(page) and not page.get_by_label("pH value").input_value():
            press(page, "s")
        expect(page.locator("figcaption").first).to_contain_text("What sets this photo apart")
        page.get_by_text("Exact terms").click()
        expect(page.get_by_text("Integrated Gradients on the pixels")).to_be_visible()
        photo = photos.get(trained, press(page, "Enter"))
        all_saved(page)
        label = specimen_of(trained, photo).label
        assert (label.source, label.measured) == ("review", {"pH": 3.5})
        page.keyboard.press("Backspace")
        expect(page.locator(".deck")).to_have_attribute("data-photo", str(photo.id))
        press(page, "n")
        press(page, "1")
        all_saved(page)
        label = specimen_of(trained, photo).label
        assert (label.verdict, label.measured) == ("normal", {"pH": 3.5})
