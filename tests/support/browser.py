"""A real Chromium, which notes whatever a page does wrong."""

import contextlib
import itertools
import os
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import find, needs
from tests.support.waiting import PATIENCE_S

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 800}}


@contextlib.contextmanager
def chromium():
    """Django refuses queries from this thread meanwhile, because Playwright keeps an event loop in it."""
    program = find("chromium-headless-shell") or needs("chromium")  # The first takes half the time.
    expect.set_options(timeout=PATIENCE_S * 1000 / 2)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@contextlib.contextmanager
def window(browser, url):
    """A page with cookies of its own, which says yes when asked to confirm.

    A console error, an exception or a request to another origin fails the test. A form that is refused is not a fault.
    """
    context = browser.new_context(base_url=url, viewport=SCREENS["desktop"])
    context.set_default_timeout(PATIENCE_S * 1000 / 2)
    page, faults, refused = context.new_page(), [], set()

    def note_response(response):
        if response.request.is_navigation_request() and response.request.method == "POST" and response.status == 400:
            refused.add(response.url)

    def note_message(message):
        if message.type == "error":
            faults.append((message.text, message.location["url"]))

    page.on("response", note_response)
    page.on("console", note_message)
    page.on("pageerror", lambda error: faults.append((str(error), "")))
    page.on("request", lambda sent: sent.url.startswith(url) or faults.append(("another origin", sent.url)))
    page.on("dialog", lambda dialog: dialog.accept())
    with contextlib.closing(context):
        yield page
    unexpected = [(text, at) for text, at in faults if not ("status of 400" in text and at in refused)]
    assert not unexpected, unexpected


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def small_targets(page):
    """The controls that a finger would miss: those under 44 pixels high, except links within a line of text."""
    return page.evaluate("""() => [...document.querySelectorAll("a:not(.skip), button, summary, input, select")]
        .filter(control => control.checkVisibility() && getComputedStyle(control).display !== "inline")
        .filter(control => (control.closest("label") ?? control).getBoundingClientRect().height < 44)
        .map(control => control.outerHTML.slice(0, 120))""")


def look_at(page, name):
    """The page must fit each screen. With SCREENSHOTS=FOLDER, its pictures are saved there, light and dark."""
    folder = os.environ.get("SCREENSHOTS")
    for screen, theme in itertools.product(reversed(SCREENS), ("dark", "light") if folder else ("light",)):
        page.set_viewport_size(SCREENS[screen])
        page.emulate_media(color_scheme=theme)
        if folder:
            page.screenshot(path=Path(folder, f"{name}-{screen}-{theme}.png"), full_page=True)
        assert not overflows(page), f"{name} is wider than a {screen}"
        is_squeezed = page.locator("nav a").evaluate_all("links => links.some(a => a.scrollWidth > a.clientWidth + 1)")
        assert not is_squeezed, f"the links of {name} overlap on a {screen}"
