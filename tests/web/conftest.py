import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.conftest import _scored_once, api, client, empty, fixed, network, opened  # noqa: F401
from tests.api.network import Network
from tests.web.browsing import FLAGS, PATIENCE_MS, Watched


@pytest.fixture(scope="module")
def browser():
    """For one module, since Playwright holds the thread's event loop while it runs."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def watched(browser):
    """The test fails if its page logs an error, opens a dialog or asks for anything off this machine."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_MS)
        watching = Watched(context)
        yield watching
    assert watching.problems == []


@pytest.fixture
def page(watched):
    return watched.page


@pytest.fixture
def url(client):  # noqa: F811
    return str(client.base_url).rstrip("/")


@pytest.fixture
def site(api, sqlite_url, tmp_path):  # noqa: F811
    """A network on SQLite alone: a browser cannot tell the databases apart."""
    with opened(sqlite_url, tmp_path) as service:
        api.use(service)
        yield Network(service).score()
