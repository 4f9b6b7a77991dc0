"""The fleet's console in Chromium, on a phone."""

from playwright.sync_api import expect

from consoles import PATIENCE_S
from desks import HOSTILE


def test_ordering_unlocking_and_stopping_on_a_phone(browser, fleet):
    expect.set_options(timeout=1000 * PATIENCE_S)
    page, errors = browser.new_page(viewport={"width": 360, "height": 700}, is_mobile=True, has_touch=True), []
    page.set_default_timeout(1000 * PATIENCE_S)
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(fleet.url)

    page.select_option("#pickup", "Post Room")
    page.select_option("#dropoff", HOSTILE)
    page.fill("#note", "<b>Fragile")
    page.get_by_text("Order delivery").tap()
    code = page.locator("#orders .code:visible").inner_text().split()[-1]
    expect(page.locator("#orders")).to_contain_text(f"Post Room → {HOSTILE}")
    page.locator("#orders input").fill(code)
    page.locator("#orders").get_by_text("Unlock").tap()
    expect(page.locator("#orders .tag")).to_have_text("Delivered")
    assert page.locator("aside img, aside b").count() == 0
    expect(page.locator("#floors button")).to_have_text(["Ground (2)", "Attic (0)"])

    fleet.post("closures", json={"x": 0.5, "y": 0})
    page.locator("#closures .name").tap()  # which brings it to the middle of the map
    for offer, count in (("Reopen", 0), ("Close it for all robots", 1)):
        page.tap("#live")
        page.locator("#pin").get_by_text(offer).tap()
        expect(page.locator("#closures li")).to_have_count(count)
    assert [zone.kind for zone in fleet.host.site.keep_out] == ["closed"]

    fleet.host.robots["bo"].silent = True
    expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
    page.tap("#stop")
    expect(page.locator("#headline-detail")).to_have_text("NOT confirmed: bo. Confirmed: ada.")
    assert fleet.host.robots["ada"].stopped
    assert not errors
    page.close()
