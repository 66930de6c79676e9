import functools
import http.server
import os
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from scripts.screenshots import launch
from tests.viewer.live_server import LiveServer
from tests.viewer.pages import DESKTOP, FIREFOX, PLATFORM_POLICY, Site

PATIENCE_MS = 60_000  # only a failure waits this long, however busy the machine is

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    if shutil.which(FIREFOX or "chromium") is None:
        reason = f"the viewer's tests need {FIREFOX or 'chromium'} on PATH"
        (pytest.fail if FIREFOX or "CI" in os.environ else pytest.skip)(reason)
    # Playwright keeps an event loop running in this thread, so it must end with these tests.
    with sync_playwright() as playwright:
        yield launch_firefox(playwright) if FIREFOX else launch(playwright)


def launch_firefox(playwright):
    """This channel drives a stock Firefox over WebDriver BiDi, which cannot yet emulate media."""
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=shutil.which(FIREFOX),
        firefox_user_prefs={"ui.prefersReducedMotion": 1},
    )


@pytest.fixture(scope="package")
def context(browser):
    context = browser.new_context(viewport=DESKTOP, reduced_motion=None if FIREFOX else "reduce")
    context.set_default_timeout(PATIENCE_MS)
    context.new_page()  # keeps the window open between tests, which is much faster
    return context


@pytest.fixture
def page(context):
    """A tab that fails its test on any uncaught error, and on what it logs to `page.errors`."""
    page = context.new_page()
    page.errors, crashes = [], []
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    page.on("pageerror", lambda error: crashes.append(error))
    yield page
    page.close()
    assert crashes + page.errors == []


class Handler(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Content-Security-Policy", PLATFORM_POLICY)
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def site(tmp_path, page):
    """Static files on loopback, under the platform's content security policy."""
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Site(page, tmp_path, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


@pytest.fixture
def serve(page):
    """`serve(episode, person=None, port=0)` starts a game server."""
    servers = []

    def serve(episode, person=None, port=0):
        servers.append(LiveServer(episode, person, port))
        return servers[-1]

    yield serve
    page.goto("about:blank")
    for server in servers:
        server.close()
