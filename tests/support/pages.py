"""Tabs in Chromium, on a laptop or a phone."""

from contextlib import contextmanager

from playwright.sync_api import expect

from consoles import PATIENCE_S

LAPTOP = {"viewport": {"width": 820, "height": 520}}  # a small one: fewer pixels for a busy machine to draw
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


@contextmanager
def tabs(browser, loaded):
    """Gives a function that opens one and waits for `loaded`. It fails on any error that their scripts raise."""
    errors = []

    def visit(url, device=LAPTOP):
        page = browser.new_page(**device)
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.goto(url)
        page.wait_for_selector(loaded, state="attached")
        return page

    expect.set_options(timeout=1000 * PATIENCE_S)
    try:
        yield visit
    finally:
        for context in browser.contexts:
            context.close()
    assert errors == []


def expect_in_reach(page, selector):
    """All of it is on the screen with no scrolling, and nothing covers it."""
    expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    assert page.locator(selector).evaluate(
        """(node) => {
            const { x, y, width, height } = node.getBoundingClientRect();
            const onTop = (share) => document.elementFromPoint(x + share * width, y + share * height);
            return [0.2, 0.5, 0.8].every((share) => node.contains(onTop(share)));
        }"""
    )
