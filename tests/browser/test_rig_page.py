"""The Rig page against a real rig process with the stand-in board, and the gauge's set-up."""

import re
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from benchmarks.rendered_screws import MM_PER_PX, Part, photograph
from labeltool.errors import LabeltoolError
from labeltool.line_records import Bin, LineStatus
from labeltool.profiles import Tolerances
from labeltool.rig.messages import Status
from labeltool.store import rules
from labeltool.vision.calibration import Known
from labeltool.workflow import demo, local_rig
from labeltool.workflow.create import create_workspace
from labeltool.workflow.sorting import demo_line, gauging, line
from tests.browser.driving import settled
from tests.serving import App, eventually


@pytest.fixture(scope="module")
def screws(tmp_path_factory):
    workspace = create_workspace(tmp_path_factory.mktemp("rig") / "workspace", "screw")
    demo_line.set_up(workspace)
    workspace.set_setting(local_rig.CAMERA_SETTING, demo.camera_for(workspace))
    return workspace


@pytest.fixture(scope="module")
def app(screws):
    with App.serving(screws.folder) as app:
        eventually(lambda: (status := line.status(screws)) and not status.board.problem, 180)
        yield app


def press(page, name):
    page.get_by_role("button", name=name).click()


def section(page, name):
    page.get_by_test_id("stButtonGroup").get_by_text(name, exact=True).click()


@cache
def pin_photo():
    return photograph(Part(6, 22), np.random.default_rng(0), backlit=True, blur_px=1)


def add_pin(page, size):
    expect(page.get_by_text("Lay it where the parts lie")).to_be_visible()
    settled(page)
    page.locator("input[type=file]").set_input_files(
        {"name": "pin.jpg", "mimeType": "image/jpeg", "buffer": pin_photo()}
    )
    page.get_by_label("True size").fill(size)
    press(page, "Add this reference")
    settled(page)


def test_the_line_runs_until_an_alarm_that_must_be_acknowledged(app, screws, page):
    gauging.save_tolerances(screws, None, {"diameter": (2.0, 2.5)}, rejects_in_a_row=3)
    page.goto(f"{app.url}/rig")
    chart = page.get_by_test_id("stVegaLiteChart").first
    expect(chart).to_contain_text("2.500")
    drawing = chart.locator("svg.marks").element_handle()

    press(page, "Start the line")
    expect(page.get_by_text("3 parts in a row were not good")).to_be_visible()
    expect(page.get_by_text("Suspended")).to_be_visible()
    expect(page.get_by_role("button", name="Start the line")).to_be_disabled()
    expect(page.get_by_text(re.compile(r"Too large\s*3 today"))).to_be_visible()
    expect(chart.get_by_label(re.compile(r"Part \d: \d\.\d+ mm"))).to_have_count(3)
    assert drawing.evaluate("node => node.isConnected"), "the chart was drawn afresh, and so flickered"

    press(page, "Look closer")
    expect(page.get_by_role("dialog")).to_contain_text("over the limit of 2.500")
    page.keyboard.press("Escape")
    press(page, "Acknowledge")
    expect(page.get_by_role("button", name="Start the line")).to_be_enabled()
    assert line.status(screws).state == "stopped"


def test_a_stop_is_not_lost_to_the_click_after_it(app, screws, page):
    gauging.save_tolerances(screws, None, {}, rejects_in_a_row=1000)
    page.goto(f"{app.url}/rig")
    press(page, "Start the line")
    expect(page.get_by_text("Running")).to_be_visible()
    press(page, "Stop the line")
    section(page, "Parts")
    eventually(lambda: line.status(screws).state == "stopped")


def test_lights_belts_and_gates_move_by_hand(app, screws, page):
    page.goto(f"{app.url}/rig")
    section(page, "By hand")
    for name, before, after in (
        ("Strip 3", "on", "off"),
        ("Too small", "shut", "open"),
        ("Sorting belt", "stopped", "running"),
    ):
        press(page, f"{name}: {before}")
        expect(page.get_by_role("button", name=f"{name}: {after}")).to_be_visible()
    board = line.status(screws).board
    assert (board.lights, board.gate, board.sort_speed) == (0b1011, Bin.TOO_SMALL, line.timing_of(screws).sort_speed)
    press(page, "Everything off")
    expect(page.get_by_role("button", name="Sorting belt: stopped")).to_be_visible()
    assert line.status(screws).board.lights == 0


def test_an_administrator_picks_a_thread_and_calibrates_from_a_pin(app, screws, page):
    gauging.save_tolerances(screws, None, {}, rejects_in_a_row=5)
    gauging.remove_calibration(screws)
    page.goto(f"{app.url}/setup")
    section(page, "Tolerances")
    page.get_by_role("combobox").click()
    page.get_by_role("option", name="M6 x 1").click()
    expect(page.get_by_label("Major diameter, greatest").first).to_have_value("5.974")
    expect(page.get_by_label("Pitch, greatest")).to_have_count(1)  # The old fields stay until the run ends.
    for end in ("least", "greatest"):
        page.get_by_label(f"Pitch, {end}").fill("")
        page.get_by_label(f"Pitch, {end}").blur()
        settled(page)
    press(page, "Save the tolerances")
    eventually(lambda: screws.profile.tolerances.limits == {"diameter": Tolerances(thread="M6").diameter})
    settled(page)
    page.get_by_label("Major diameter, greatest").fill("5,9")
    page.get_by_label("Major diameter, greatest").blur()
    press(page, "Save the tolerances")
    eventually(lambda: screws.profile.tolerances.diameter.high == 5.9)

    section(page, "Calibration")
    add_pin(page, "6,0")
    press(page, "Save the calibration")
    assert eventually(lambda: screws.profile.calibration).mm_per_px == pytest.approx(MM_PER_PX, rel=0.001)


def test_a_large_change_of_calibration_needs_a_tick_of_its_own(app, screws, page):
    pin = gauging.measure_reference(screws, pin_photo(), pin=True, linear=False).measurement
    gauging.save_calibration(screws, [Known(pin, "diameter", 6.1)])
    save, tick = page.get_by_role("button", name="Save the calibration"), page.get_by_text("This large change is right")
    page.goto(f"{app.url}/setup")
    section(page, "Calibration")
    add_pin(page, "12,2")
    expect(page.get_by_text("That is +100.00% on the saved one")).to_be_visible()
    expect(save).to_be_disabled()
    tick.click()
    expect(save).to_be_enabled()
    add_pin(page, "12,201")
    expect(page.get_by_text("That is +100.01% on the saved one")).to_be_visible()
    expect(tick).to_have_count(1)  # The old one stays until the run ends.
    expect(save).to_be_disabled()
    tick.click()
    save.click()
    eventually(lambda: screws.profile.calibration.mm_per_px > 2 * MM_PER_PX)


def test_number_fields_read_a_decimal_comma_and_refuse_what_is_out_of_range(app, screws, page):
    def enter(label, keys):
        settled(page)
        page.get_by_label(label).fill("")
        page.get_by_label(label).press_sequentially(f"{keys}\n")

    page.goto(f"{app.url}/train")
    section(page, "Rules")
    enter("Most missed abnormals", "3,9")
    eventually(lambda: rules.load(screws).most_missed == 0.039)
    enter("Most missed abnormals", "2")
    eventually(lambda: rules.load(screws).most_missed == 0.02)

    before = line.timing_of(screws)
    page.goto(f"{app.url}/rig")
    section(page, "Timing")
    for keys in ("40000", "4,500"):
        enter("beyond the belt's end", keys)
        expect(page.get_by_text(f"'{keys}' will not do. Give a whole number, from 1 to 30000.")).to_be_visible()
    assert line.timing_of(screws) == before
    enter("beyond the belt's end", "4500 ms")
    eventually(lambda: line.timing_of(screws).travel_ms == 4500)


def test_a_cartridge_rig_shows_its_cameras_cautions_and_a_damaged_model(workspace, monkeypatch):
    def script(workspace):
        from labeltool.ui.rig import station

        station.show_station(workspace)

    status = Status.model_construct(
        version=None, camera="0", line=LineStatus(state="stopped", cautions=["No exposure lock"])
    )
    monkeypatch.setattr(local_rig, "status", lambda workspace: status)
    monkeypatch.setattr("labeltool.ui.rig.station.link_to", lambda page, text: None)
    monkeypatch.setattr("labeltool.ui.rig.station.RigClient", Mock())
    monkeypatch.setattr("labeltool.workflow.push.supply", Mock(side_effect=LabeltoolError("Retrain")))
    page = AppTest.from_function(script, args=[workspace], default_timeout=90).run()
    assert [warning.value for warning in page.warning] == ["No exposure lock"]
    assert re.search("model is damaged.*Retrain", page.error[0].value) and not page.success


def test_a_cartridge_rig_shows_only_its_state_model_light_and_camera(tmp_path, page):
    workspace = create_workspace(tmp_path / "lab", "crops")
    workspace.set_setting(local_rig.CAMERA_SETTING, demo.camera_for(workspace))
    workspace.set_setting(local_rig.BOARD_SETTING, "simulator")
    with App.serving(workspace.folder) as app:
        page.goto(f"{app.url}/rig")
        expect(page.get_by_text("The rig is running")).to_be_visible()
        expect(page.get_by_alt_text("The photo")).to_be_visible()
        press(page, "Switch it off")
        expect(page.get_by_text("Light: off")).to_be_visible()
        expect(page.get_by_text(re.compile("Start the line|By hand|Cpk"))).to_have_count(0)
