import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "book/_ext"))


def unavailable(reason):
    """Skip on a developer's machine. In CI a skip would hide that nothing was tested."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def chromium():
    from kmbook import browser
    from playwright.sync_api import Error, sync_playwright

    with sync_playwright() as playwright:
        try:
            launched = browser.launch(playwright)
        except Error as error:
            unavailable(f"No Chromium: run `playwright install chromium`. {error.message[:200]}")
        yield launched
        launched.close()


@pytest.fixture
def firefox():
    found = shutil.which("firefox") or shutil.which("firefox-esr")
    return found or unavailable("No Firefox on the path.")


@pytest.fixture(scope="module")
def window(chromium):
    """Shared by a module's tests, since opening a window costs more than loading a page."""
    page = chromium.new_page()
    page.set_default_timeout(120_000)
    return page


@pytest.fixture
def page(window):
    window.goto("about:blank")
    window.unroute_all()
    window.emulate_media(media="null", color_scheme="light")
    window.set_viewport_size({"width": 1400, "height": 900})
    return window


@pytest.fixture(scope="session")
def site():
    built = ROOT / "_build/html"
    if not (built / "book/index.html").exists():
        unavailable("The book is not built: run `make book`.")
    return built
