"""Chromium, driven by Playwright."""

import importlib.util
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from courier.core.errors import InputError

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

LAPTOP = {"width": 1366, "height": 768}
PATIENCE_S = 120
VARIABLE = "COURIER_CHROMIUM"
NAMES = ("chromium", "chromium-browser", "google-chrome")
# It has no business with any host but this one.
FLAGS = ("--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")


def find_chromium() -> str:
    """The browser's path. Raises if it or Playwright is missing."""
    if not importlib.util.find_spec("playwright"):
        raise InputError("Playwright is missing. Install it with `pip install playwright`.")
    names = [os.environ[VARIABLE]] if os.environ.get(VARIABLE) else NAMES
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    raise InputError(
        f"Chromium is missing. Install it with `apt-get install chromium`, or give its path in {VARIABLE}."
    )


@contextmanager
def chromium() -> Iterator["Browser"]:
    path = find_chromium()
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=FLAGS) as browser:
        yield browser


def open_console(browser: "Browser", url: str, **device: Any) -> "Page":
    """A new tab, once it shows the robot and its controls work."""
    device.setdefault("viewport", LAPTOP)
    page = browser.new_page(**device)
    page.set_default_timeout(1000 * PATIENCE_S)
    page.goto(url)
    page.wait_for_selector("[data-level][aria-pressed=true]")
    return page


def take_focus_away(page: "Page") -> None:
    """Playwright keeps every tab in focus, so the focus goes to an empty frame. The page's window really loses it."""
    page.evaluate("document.body.appendChild(document.createElement('iframe')).contentWindow.focus()")


def give_focus_back(page: "Page") -> None:
    page.evaluate("window.focus(); document.querySelector('iframe').remove()")
