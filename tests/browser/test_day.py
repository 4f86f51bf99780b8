"""A technician's day: scanner, timers, lots, controls and records."""

import shutil
from datetime import date
from itertools import cycle

import pytest
from playwright.sync_api import expect

from labeltool.store import audit, photos, results, specimens
from labeltool.store.workspace import Workspace
from labeltool.vision.decode import decode, encode_png
from labeltool.workflow import local_rig
from labeltool.workflow.lab import lots
from tests.browser.driving import READY, all_saved, capture, press, settled, showing
from tests.browser.test_setup import choose_file, click, use_tool
from tests.charts import printed_chart
from tests.lab import NEXT_YEAR, let_pass, read_between
from tests.serving import App, eventually
from tests.specimens import say, specimen_of, verdict_of

# All in one task of the page, so that a busy computer cannot change the scanner's pace, unless the page is to `draw`.
SCANNER = """async ([text, gapMs, draw]) => {
    let unheard;
    const start = performance.now();
    for (const [index, key] of [...text, "Enter", "Enter"].entries()) {
        const event = new KeyboardEvent("keydown", {key, bubbles: true, composed: true, cancelable: true});
        while (performance.now() < start + index * gapMs) if (draw) await new Promise(requestAnimationFrame);
        let target = document.activeElement; // An earlier key may have moved the focus.
        while (target.shadowRoot?.activeElement) target = target.shadowRoot.activeElement;
        unheard = target.dispatchEvent(Object.defineProperty(event, "timeStamp", {value: start + index * gapMs}));
    }
    return unheard;
}"""


def scan(page, text, gap_ms=0, draw=False):
    page.wait_for_timeout(150)
    assert not page.evaluate(SCANNER, [text, gap_ms, draw]), "its Enter would have pressed whatever had the focus"


@pytest.fixture(scope="module")
def served(trained_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("day")
    workspace = Workspace(shutil.copytree(trained_folder, folder / "lab"))
    workspace.set_setting(local_rig.CAMERA_SETTING, "simulator:1")
    with App.serving(workspace.folder) as app:
        eventually(lambda: local_rig.status(workspace))
        yield workspace, app.url


def label_count(workspace):
    return workspace.db.value("SELECT count(*) FROM labels")


def test_a_scanner_fires_no_shortcut_on_label_or_review_whatever_its_first_key(page, served):
    workspace, url = served
    for specimen in specimens.labelled(workspace, "train")[:4]:
        say(workspace, specimen.photos[0], action="undo", undoes=specimen.label.uid)
    before = label_count(workspace)
    for name in ("review", "label"):
        page.goto(f"{url}/{name}")
        photo, buttons = showing(page), page.locator(".deck footer").inner_text()
        for code in ("NA 1207", "A", "US", "S-77", "Z9", "31415", "B12", "M3"):
            page.get_by_test_id("stTopNavLink").first.focus()
            scan(page, code)
            expect(page.locator(".notice")).to_contain_text(f"Scanned {code}.")
            expect(page.locator(READY)).to_have_attribute("data-photo", str(photo))
        expect(page.locator(".swatch.set")).to_have_count(0)
        assert page.locator(".deck footer").inner_text() == buttons
        all_saved(page)
    assert label_count(workspace) == before
    press(page, "a")
    all_saved(page)
    assert (label_count(workspace), verdict_of(workspace, photos.get(workspace, photo))) == (before + 1, "abnormal")


def test_a_slow_scanner_leaves_no_label_on_label_or_review_and_a_person_still_can(page, served):
    workspace, url = served
    for specimen in specimens.labelled(workspace, "train")[:4]:
        say(workspace, specimen.photos[0], action="undo", undoes=specimen.label.uid)
    in_force = "SELECT id, label_verdict FROM specimens ORDER BY id"
    before = workspace.db.tuples(in_force)
    codes = ("0000", "31415", "n123", "3a4u2", "12a", "e-7", "CONTROL-NORMAL", "NO123", "AO-5", "SN12", "1S23", "nan")

    def on_screen():
        return showing(page), page.locator(".swatch.set, .cell, .deck footer").all_inner_texts()

    for name, is_grid in (("review", False), ("label", True), ("label", False)):
        page.goto(f"{url}/{name}")
        if is_grid:
            page.get_by_role("radio", name="Grid of look-alikes").click()
            expect(page.locator(".cell")).to_have_count(12)
        shown = photo, _ = on_screen()
        for code, gap_ms in zip(codes, cycle((60, 100, 80))):
            scan(page, code, gap_ms, draw=True)
            expect(page.locator(".notice")).to_contain_text(f"Scanned {code}.")
            assert on_screen() == shown, code
        all_saved(page)
        assert workspace.db.tuples(in_force) == before
    page.keyboard.type("31a", delay=80)
    expect(page.locator(".notice")).to_contain_text("Abnormal")
    all_saved(page)
    said = specimen_of(workspace, photos.get(workspace, photo)).label
    assert (said.verdict, said.levels) == ("abnormal", {"SG": "1.015", "pH": "2"})


def capture_with_a_verdict(page, workspace):
    """Return a photo that Enter would confirm."""
    while True:
        photo = photos.get(workspace, capture(page))
        if page.get_by_role("button", name="Enter Confirm").is_enabled():
            return photo


def test_an_id_typed_slowly_over_a_result_labels_nothing(page, served):
    workspace, url = served
    page.goto(f"{url}/capture")
    photo = capture_with_a_verdict(page, workspace)
    page.keyboard.type("n7", delay=520)
    expect(page.get_by_label("Specimen ID")).to_have_value("n7")
    all_saved(page)
    assert verdict_of(workspace, photo) is None


def test_a_slow_scanner_gives_no_verdict_on_capture_and_a_person_still_can(page, served):
    workspace, url = served
    page.goto(f"{url}/capture")
    before = label_count(workspace)
    for code, gap_ms in (("0000", 60), ("n123", 100), ("3a4", 300), ("NAN", 300), ("u 1", 450), ("Q5", 100)):
        capture_with_a_verdict(page, workspace)
        scan(page, code, gap_ms)
        expect(page.locator(".slot")).to_have_text(f"In the rig: {code}")
    photo = capture_with_a_verdict(page, workspace)
    for code in ("n", "3"):
        scan(page, code, 100)
        expect(page.locator(".notice")).to_contain_text(f"“{code}” could be your keys or a scanner's")
    expect(page.locator(".swatch.set")).to_have_count(0)
    all_saved(page)
    assert label_count(workspace) == before
    page.wait_for_timeout(500)
    page.keyboard.type("31a", delay=100)
    all_saved(page)
    said = specimen_of(workspace, photo).label
    assert (said.verdict, said.levels) == ("abnormal", {"SG": "1.015", "pH": "2"})


def test_ids_a_repeat_timers_and_a_reload(page, served):
    workspace, url = served
    page.goto(f"{url}/capture")
    unconfirmed = photos.get(workspace, capture(page))
    scan(page, "N-<b>1")
    expect(page.locator(".slot")).to_have_text("In the rig: N-<b>1")
    first = photos.get(workspace, capture(page))
    assert (verdict_of(workspace, unconfirmed), specimen_of(workspace, first).name) == (None, "N-<b>1")

    for key in ("Q", "-", "7"):  # At a typist's pace, and with the focus elsewhere.
        page.keyboard.press(key, delay=250)
    expect(page.get_by_label("Specimen ID")).to_have_value("Q-7")
    page.get_by_label("Specimen ID").fill("n-<b>1")
    page.keyboard.press("Enter")
    expect(page.locator(".warning")).to_contain_text("Repeated ID")
    page.wait_for_timeout(100)
    page.keyboard.press("Space")
    expect(page.locator(".notice")).to_contain_text("already has a photo")
    page.keyboard.press("r")
    expect(page.locator(".slot")).to_have_text("Retake of N-<b>1")
    assert results.superseded(workspace, photos.get(workspace, capture(page)).specimen_id) == [first.specimen_id]

    read_between(workspace, 600, 900)
    for count, name in enumerate(("A-1", "A-2"), 1):
        scan(page, name)
        expect(page.locator(".timer.waiting")).to_have_count(count)
    page.reload()
    expect(page.locator(".timer.waiting")).to_have_count(2)
    last = photos.last_id(workspace)
    let_pass(workspace, 601)
    expect(page.locator(".timer.due")).to_have_count(2)
    expect(page.locator(".notice")).to_contain_text("is ready to read")
    page.wait_for_timeout(2500)
    assert photos.last_id(workspace) == last
    for name, timing in (("A-2", "on time"), ("A-1", "late")):
        scan(page, name)
        expect(page.locator(".title")).to_have_text(name)
        result = results.get(workspace, photos.get(workspace, showing(page)).specimen_id)
        assert (result.title, result.timing) == (name, timing)
        let_pass(workspace, 300)
    expect(page.locator(".doubt")).to_contain_text("Photographed late")

    page.goto(f"{url}/records")
    page.get_by_label("Specimen", exact=True).fill("n-<")
    page.keyboard.press("Enter")
    expect(page.locator(".record h2")).to_have_text("N-<b>1")
    settled(page)
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open to print").locator("visible=true").click()
    expect(opened.value.get_by_text("superseded by a retake")).to_be_visible()
    assert opened.value.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True, True]
    page.get_by_role("link", name="Confirm it").click()
    retaken = photos.get(workspace, press(page, "u"))
    all_saved(page)
    assert (specimen_of(workspace, retaken).name, verdict_of(workspace, retaken)) == ("N-<b>1", "unreadable")


def open_a_lot_with_its_own_chart(page, workspace, path):
    """Its first swatch of pH is darker than the profile's."""
    profile = workspace.profile
    pads = list(profile.pads)
    first, *rest = pads[1].levels
    pads[1] = pads[1].model_copy(update={"levels": (first.model_copy(update={"colour": "#962030"}), *rest)})
    chart, boxes = printed_chart(decode(workspace.reference), profile.patches[0], pads, light=(1, 1, 1))
    path.write_bytes(encode_png(chart))
    page.get_by_label("Lot number").fill("L*7*")
    page.get_by_text("Its own, photographed next").click()
    page.get_by_role("button", name="Open this lot").click()
    expect(page.get_by_text("Give the expiry date")).to_be_visible()
    page.get_by_role("spinbutton").first.click()
    page.keyboard.type(f"{NEXT_YEAR:%Y%m%d}", delay=50)
    page.get_by_label("Lot number").click()
    page.get_by_role("button", name="Open this lot").click()
    choose_file(page, path)
    for name, row in boxes.items():
        use_tool(page, "Constant patch" if name == "patch" else name)
        for box in row:
            click(page, chart.shape[1::-1], box)
    page.get_by_role("button", name="Open the lot").click()
    expect(page.get_by_text("Chart: its own")).to_be_visible()


def test_a_new_lot_has_its_own_chart_and_is_stopped_until_its_controls_or_an_override(page, served, tmp_path):
    workspace, url = served
    read_between(workspace, 0, 900)
    page.goto(f"{url}/lots")
    page.get_by_role("radio", name="Lots and controls").click()
    open_a_lot_with_its_own_chart(page, workspace, tmp_path / "chart.png")
    assert lots.in_use(workspace).expires == NEXT_YEAR

    page.goto(f"{url}/capture")
    expect(page.locator(".warning")).to_contain_text("Lot L*7* is stopped")
    scan(page, "B-1")
    expect(page.locator(".notice")).to_contain_text("Run today's normal and abnormal controls")
    page.get_by_role("button", name="○ Normal control due").click()
    expect(page.locator(".timer")).to_have_count(1)
    let_pass(workspace, 5)
    page.locator(".timer button").first.click()
    expect(page.locator(".control.due")).to_have_count(1)

    page.goto(f"{url}/lots")
    expect(page.get_by_text("Limits are drawn once")).to_be_visible()
    page.get_by_role("button", name="Override").click()
    page.get_by_label("Why it may be used today").fill("Court deadline")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Overridden until midnight")).to_be_visible()
    (entry,) = audit.find(workspace, audit.Search((date.today(),) * 2, action="overrode a stop"), count=2)
    assert entry.detail.endswith("Reason: Court deadline")
    page.goto(f"{url}/capture")
    capture(page)
    assert results.get(workspace, photos.get(workspace, showing(page)).specimen_id).lot == "L*7*"
    drawn = page.get_by_role("button", name="pH 2,").locator(".colour").evaluate("(one) => one.style.background")
    assert [int(part) for part in drawn[4:-1].split(",")] == pytest.approx([0x96, 0x20, 0x30], abs=6)
