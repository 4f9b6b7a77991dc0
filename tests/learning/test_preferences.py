"""The Bradley-Terry model against answers drawn from a known one, and the page that asks."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.special import expit

from courier.autonomy.control.controller import styled
from courier.autonomy.control.rollouts import Weights
from courier.core.settings import load_settings
from courier.learning import preferences as p
from courier.web.access import Keys
from courier.web.address import Address
from courier.web.rating import Rating
from courier.web.server import WebServer
from pages import PHONE, tabs


def answered(features, weights, rng):
    def judged(encounter, a, b):
        is_first = rng.random() < expit((features[a, encounter] - features[b, encounter]) @ weights)
        return p.Answer(encounter, a, b) if is_first else p.Answer(encounter, b, a)

    return [judged(*question) for question in p.questions(0)]


def test_the_weights_that_gave_the_answers_are_found_and_chance_is_told_from_a_taste():
    rng, weights = np.random.default_rng(0), np.array((-2.0, 0.0, -1.0, 0.5))
    features = rng.normal(size=(p.STYLES, p.ENCOUNTERS, 4))
    comfort = np.log([style["comfort"] for style in p.styles_round(load_settings())])
    features += comfort[:, None, None] * weights / 3
    taste = p.Taste(features, answers := answered(features, weights, rng))
    assert taste.weights == pytest.approx(weights, abs=0.3) and taste.favourite in comfort.argsort()[-2:]
    assert p.held_out_agreement(features, answers).mean() > 0.8
    assert p.held_out_agreement(features, answered(features, 0 * weights, rng)).mean() < 0.56


def test_no_style_touches_what_keeps_the_robot_from_hitting_anything():
    settings, safety = (
        load_settings(),
        ("wall", "crash", "risk", "overrun", "tailgating", "hitting", "bumped", "hidden"),
    )
    first, *others = (styled(settings.changed(control=style).control) for style in p.styles_round(settings))
    assert first == Weights() and len({first, *others}) == p.STYLES
    assert all(getattr(other, name) == getattr(first, name) for other in others for name in safety)


def test_the_page_plays_both_clips_and_takes_each_answer_once(browser):
    clip = p.Clip(np.linspace((-3, 0, 0), (3, 0, 0), 30), np.ones((30, 2, 2)), np.array([(0, -2, 0.3)]), np.zeros(4))
    kept, outline = [], np.array([(0.3, 0.3), (-0.3, 0.3), (-0.3, -0.3), (0.3, -0.3)])
    asked = [p.Answer(0, 0, 1), p.Answer(0, 2, 1), p.Answer(0, 0, 2)]
    rating = Rating([[clip]] * 3, outline, asked, 2, lambda answer: kept.append(answer) or len(kept))
    with (
        Address(port=0).listen() as listener,
        WebServer("rating.html", rating.routes, Keys("")).in_thread(listener),
        tabs(browser, "#subject:has-text('0 of 2')") as visit,
    ):
        page, stale = (visit(f"http://127.0.0.1:{listener.getsockname()[1]}/", PHONE) for _ in range(2))
        page.tap("#b")
        expect(page.locator("#subject")).to_contain_text("1 of 2")
        stale.tap("#a")
        expect(stale.locator("#subject")).to_contain_text("1 of 2")
        with stale.expect_response("**/neither"):
            stale.tap("#neither")
        stale.reload()
        expect(stale.locator("#subject")).to_contain_text("1 of 2")
        stale.keyboard.press("ArrowLeft")
        expect(stale.locator("#subject")).to_contain_text("Thank you")
    assert kept == [(0, 1, 0), (0, 0, 2)]
