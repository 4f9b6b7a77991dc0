import html
import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
import shapely
from matplotlib.colors import to_rgb
from PIL import Image

from courier.bench import report
from courier.bench.report import Failure, write_suite_report
from courier.core.geometry import Pose, Twist
from courier.core.ground_truth import Truth
from courier.core.messages import Leg, Route
from courier.core.profile import load_profile
from courier.core.ranges import load_ranges
from courier.runs.log import EpisodeLog
from courier.runs.reports.pages import COLOURS
from courier.runs.reports.run_page import write_run_report
from courier.runs.reports.run_picture import save_run_picture
from courier.sim.randomization import draw_conditions
from courier.sim.scenario import Scenario
from courier.world.features import Feature
from courier.world.model import Level, Place, World

HOSTILE = '</script><img src=x onerror="alert(1)"> $\\oops{$ {{ 7 * 7 }}'
HALL, CRATE = Feature("building", shapely.box(101, 52, 105, 55)), Feature("bench", shapely.box(102, 48, 103, 49))


def scenario(name="yard", solids=(HALL, CRATE)):
    world = World(name, (Level((90, 40, 1200, 60), (HALL,)),), (Place(name, 104, 51),), credit=name)
    return Scenario(world, load_profile(), draw_conditions(load_ranges(), 7), 7, (Pose(100, 50),), solids)


def drive(rows=120, people=2, contact_row=math.inf):
    """Eastward on a wavy line, with people walking alongside."""
    log = EpisodeLog(Pose(100, 50))
    for row in range(rows):
        t, hit = row / 20, int(row >= contact_row)
        pose = Pose(100 + 1.5 * t, 50 + 0.3 * math.sin(t), 0.2 * math.cos(t))
        crowd = np.column_stack((np.full(people, 100 + t), 51.0 + np.arange(people)))
        log.add(Truth(t, pose, Twist(1.5), 0.0 if row == contact_row else 2.0, t, hit, hit, np.arange(people), crowd))
        if row % 10 == 0:
            log.add(Route(t, 1, (Leg(0, np.array((pose.xy, (1100.0, 55.0)))),)))
    return log


def run_page(folder, scenario, log, title="A run", **result):
    write_run_report(folder / "report.html", title, scenario, log, {"reason": "delivered", "delivered": True} | result)
    page = (folder / "report.html").read_text()
    return page, json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def pixels_of(picture, colour):
    pixels = np.array(Image.open(picture).convert("RGB")) / 255
    return np.isclose(pixels, to_rgb(COLOURS[colour]), atol=0.01).all(axis=2).sum()


def test_the_replay_holds_the_log(tmp_path):
    log = drive(contact_row=30)
    _, replay = run_page(tmp_path, scenario(), log)
    origin = dict(zip("xy", replay["origin"], strict=True))
    for name, column in log.table().items():
        if name != "w":
            assert np.add(replay["track"][name], origin.get(name[-1], 0)) == pytest.approx(column, abs=1e-3)
    assert replay["contacts"] == [1.5]
    assert [plan["t"] for plan in replay["plans"]] == [route.stamp for route in log.routes]
    seen = np.array([truth.people_positions for truth in log.truths if truth.stamp in replay["people"]["t"]])
    walks = np.array([walk["xy"] for walk in replay["people"]["walks"]]).reshape(2, -1, 2) + replay["origin"]
    assert walks == pytest.approx(seen.swapaxes(0, 1), abs=0.01)


def test_a_person_who_is_put_elsewhere_does_not_fly_there(tmp_path):
    log = drive(people=1)
    log.truths[60:] = [replace(truth, people_positions=truth.people_positions + 30) for truth in log.truths[60:]]
    assert len(run_page(tmp_path, scenario(), log)[1]["people"]["walks"]) == 2


def test_a_long_run_stays_small_and_keeps_its_worst_moment(tmp_path):
    page, replay = run_page(tmp_path, scenario(), drive(rows=12_000, people=40, contact_row=5001))
    assert len(page.encode()) < 2_000_000
    assert min(replay["track"]["clearance"]) == 0
    assert replay["track"]["t"][-1] == 599.95


def test_a_run_of_one_row_with_nobody_about_and_no_figures(tmp_path):
    log = drive(rows=1, people=0)
    log.add(Route(0.0, 1, failure="no_path"))
    page, replay = run_page(tmp_path, scenario(solids=()), log, delivered=False, reason="no way", energy_wh=None)
    assert "Failed: no way" in page
    assert replay["track"]["gap"] == [None]
    save_run_picture(tmp_path / "run.png", scenario(solids=()), log)


def test_names_stay_text(tmp_path):
    log = drive()
    log.events.append((1.0, HOSTILE))
    page, replay = run_page(tmp_path, scenario(HOSTILE), log, HOSTILE, reason=HOSTILE)
    assert replay["floors"]["0"]["places"][0]["name"] == HOSTILE
    summary = {HOSTILE: HOSTILE, "group": {HOSTILE: [HOSTILE]}, "drivers": {HOSTILE: {HOSTILE: HOSTILE}}}
    write_suite_report(tmp_path / "suite.html", HOSTILE, summary, [summary], [Failure(*[HOSTILE] * 3, None)])
    for text in (page, (tmp_path / "suite.html").read_text()):
        assert "<img" not in text
        assert HOSTILE in html.unescape(text)
    save_run_picture(tmp_path / "run.png", scenario(HOSTILE), log)


def test_the_page_loads_nothing(tmp_path):
    page, _ = run_page(tmp_path, scenario(), drive())
    assert not re.search(r"https?:|\b(src|href)=|url\(|@import|fetch\(", page)


def test_the_picture_marks_contacts_and_only_what_the_map_lacks(tmp_path):
    displaced = replace(HALL, drawn=shapely.box(101.05, 52, 105.05, 55))
    save_run_picture(tmp_path / "plain.png", scenario(solids=(displaced,)), drive())
    save_run_picture(tmp_path / "eventful.png", scenario(), drive(contact_row=30))
    for colour in ("unmapped", "contact"):
        assert pixels_of(tmp_path / "plain.png", colour) == 0
        assert pixels_of(tmp_path / "eventful.png", colour) > 100


def test_a_suite_page_shows_failures_and_says_what_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_PICTURES", 2)
    failures = [Failure(f"#{n}", "stuck", f"courier deliver --seed {n}", tmp_path / f"#{n}") for n in range(3)]
    for failure in failures:
        failure.folder.mkdir()
        Image.new("RGB", (8, 8)).save(failure.folder / "run.png")
    (tmp_path / "#1" / "report.html").touch()
    summary = {"drivers": {"ours": {"success_rate": 0.95}, "peer": {"success_rate": 0.5, "seconds": None}}}

    write_suite_report(tmp_path / "report.html", "Suite", summary, [{"episode": n} for n in range(1000)], failures)

    page = (tmp_path / "report.html").read_text()
    assert page.count('src="data:image/') == 2
    assert "first 2 of 3 pictures" in page
    assert "first 300 of 1000 rows" in page
    assert re.findall(r'href="(.*?)"', page) == ["%231/report.html"]
    assert all(failure.replay in page for failure in failures)
    assert re.search(r"success rate</th>\s*<td>0.95</td><td>0.5</td>", page)
