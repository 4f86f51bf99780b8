"""Use the app in Chromium as a person would."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

READY = ".deck[data-ready=true]"
NOT_RUNNING = "[data-test-script-state=notRunning]"


def go(page, name):
    if name in ("Photos", "Lots", "Set-up", "People", "Backup"):
        page.get_by_role("button", name=re.compile("^More")).click()
        page.get_by_test_id("stTopNavDropdownLink").filter(has_text=name).click()
    else:
        page.get_by_test_id("stTopNavLink").filter(has_text=name).click()
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()


def showing(page):
    """The id of the photo on screen, once there is one."""
    return int(page.locator(READY).get_attribute("data-photo"))


def press(page, key):
    """Look at the photo, press a key, and return the photo's id."""
    photo = showing(page)
    page.wait_for_timeout(50)
    page.keyboard.press(key)
    if urlsplit(page.url).path == "/capture":  # There a verdict's key waits to see whether an ID follows.
        all_saved(page)
    elif len(key) == 1 and not (key in "nau" and page.locator(".deck.label").count()):
        page.evaluate("new Promise((resolve) => setTimeout(resolve, 140))")  # It waits for a scanner's next key.
    return photo


def settled(page):
    """Wait until Streamlit has drawn whatever the last click or entry asked for."""
    page.wait_for_timeout(300)
    expect(page.locator(NOT_RUNNING)).to_be_attached()


def all_saved(page):
    expect(page.locator(".saving")).to_have_text("✓ All saved")


def capture(page):
    expect(page.get_by_role("button", name="Space Capture")).to_be_enabled()
    page.keyboard.press("Space")
    return showing(page)


def retrain(page, version):
    page.get_by_role("button", name="Retrain").click()
    expect(page.get_by_text(f"{version} learned from")).to_be_visible()


def push(page, version):
    page.get_by_role("button", name=f"Push {version} to the rig").click()
    expect(page.get_by_text(f"The rig runs {version}")).to_be_visible()
