"""Debian's Chromium. A test fails on any message in the console, or a request not allowed."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import require
from isolation import empty_folder  # noqa: F401

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def context():
    require(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(viewport={"width": 1280, "height": 900})
        context.set_default_timeout(60_000)
        yield context
        browser.close()


@pytest.fixture
def page(context):
    """A test may set `origin`, which may then be asked, and take what it expects from `errors`."""
    page = context.new_page()
    page.origin, page.errors, page.asked = None, [], []
    page.on("console", lambda message: page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(error.stack))
    page.on("request", lambda request: page.asked.append(request.url))
    yield page
    was_hit = any(
        frame.evaluate("'hit' in window || !!document.images[0]") for frame in page.frames
    )
    page.close()
    assert not was_hit
    assert page.errors == []
    if page.origin:
        assert all(url.startswith(f"{page.origin}/") for url in page.asked)
    else:
        assert len(page.asked) == 1
