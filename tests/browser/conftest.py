import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving import launch_chromium

WAIT_MS = 90_000


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    """Every browser test also checks that no script fails, and that nothing is asked of any other computer."""
    expect.set_options(timeout=WAIT_MS)
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(WAIT_MS)
    page, faults = context.new_page(), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on(
        "request", lambda to: to.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or faults.append(to.url)
    )
    yield page
    context.close()
    assert faults == []
