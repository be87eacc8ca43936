import os
import shutil

import pytest


@pytest.fixture(scope="session")
def browser():
    """The Chromium on PATH, headless."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        missing = pytest.fail if os.environ.get("BOUTON_REQUIRE_BROWSER") else pytest.skip
        missing("no Chromium is on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield chromium
        chromium.close()
