import os
import shutil

import pytest
from playwright.async_api import async_playwright, expect

# Read now: a fixture clears the JURAT_* variables before any test runs.
BROWSER_IS_REQUIRED = bool(os.environ.get("JURAT_TEST_REQUIRE_BROWSER"))
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE_MS = 60_000


@pytest.fixture(scope="session")
async def browser():
    if CHROMIUM is None:
        (pytest.fail if BROWSER_IS_REQUIRED else pytest.skip)(
            "The console's browser tests need Chromium on PATH: apt-get install chromium."
        )
    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
async def page(browser, shared_server):
    """A script error in this tab, or anything that the content security policy blocks, fails the test."""
    complaints = []
    async with await browser.new_context(base_url=shared_server.url) as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = await context.new_page()
        tab.on("pageerror", lambda error: complaints.append(error.message))
        tab.on(
            "console", lambda said: "Content Security Policy" in said.text and complaints.append(said.text)
        )
        yield tab
    assert complaints == []
