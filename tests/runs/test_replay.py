"""One failed delivery: its cause, its report, its replay, and what can be made of it."""

import base64
import json
import math
import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pyproj
import pytest
import shapely
from PIL import Image

import courier
from commands import called
from courier.bench.campaign import save_campaign
from courier.core import messages as m
from courier.core.errors import InputError
from courier.core.files import read_yaml, share, write_yaml
from courier.core.geometry import Pose, Twist
from courier.core.profile import Mount
from courier.core.readings import Odometry, Scan
from courier.runs import beliefs
from courier.runs.decisions import Decision, first_differences
from courier.runs.log import EpisodeLog
from courier.runs.tape import FILE_NAME, Tick, read_tape, taping
from courier.world.formats.load import load_world

pytestmark = pytest.mark.xdist_group("replay")
WALL, DATUM = shapely.box(2.2, -2.5, 2.4, 2.5), {"latitude": 48.1, "longitude": 11.6}
SCRIPT = {
    "features": [{"kind": "wall", "box": WALL.bounds}],
    "people": [{"path": [[-1.5, -2], [1, -2], [1, -1.5]], "speed": 0.8, "start": 1}],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("walled")
    write_yaml(home / "room.yaml", read_yaml(share() / "worlds/room.yaml") | {"datum": DATUM})
    impatient = {"mission": {"stall_s": 2, "max_recoveries": 1}, "control.samples": 300}
    return courier.deliver(
        home / "room.yaml", "Door", "Desk", pedestrians=0, scenario=SCRIPT, settings=impatient, out=home / "run"
    )


def test_the_report_opens_with_the_wall_and_shows_it_as_it_was_seen(run):
    page = (run.folder / "report.html").read_text()
    assert re.search(r"</h1>\s*<p[^>]*>(.*?)</p>", page)[1] == run.result["cause"]
    assert run.result["cause"].startswith("The way was blocked by an obstacle that the map lacks")
    assert "recovery 1" in page
    replay = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    shown = shapely.MultiPolygon(
        [shapely.Polygon(np.reshape(part, (-1, 2)) + replay["origin"]) for part in replay["blockage"]]
    )
    assert WALL.buffer(0.7).contains(shown) and shown.intersection(WALL).area > WALL.area / 3
    belief = replay["beliefs"][-5]
    scan = np.frombuffer(base64.b64decode(belief["scan"]), "<i2").reshape(-1, 2) / 100 + belief["at"] + replay["origin"]
    assert np.percentile(scan[:, 0], 95) == pytest.approx(2.2, abs=0.3)
    assert (np.add(belief["goal"], replay["origin"]).tolist(), belief["doing"]) == ([3.2, 0.9], "to dropoff")


def test_a_replay_is_exact_and_gives_a_video_and_a_scenario_that_fails_the_same_way(run, tmp_path):
    extras = "--video", tmp_path / "run.mp4", "--save-scenario", tmp_path / "again.yaml"
    assert "exactly the same" in called("replay", run.folder, "--out", tmp_path / "out", *extras).output
    frames = cv2.VideoCapture(str(tmp_path / "run.mp4")).get(cv2.CAP_PROP_FRAME_COUNT)
    assert frames == pytest.approx(5 * run.result["sim_seconds"], abs=2)
    impatient = {"mission": {"stall_s": 2, "max_recoveries": 0}, "control.samples": 300}
    options = {"pedestrians": 0, "randomize": "none", "seed": 9, "settings": impatient}
    with courier.Delivery("room", "Door", "Desk", scenario=tmp_path / "again.yaml", **options) as delivery:
        walker = next(truth.people_positions[0] for truth in delivery if truth.stamp >= 3)
        assert walker == pytest.approx((-1.5 + 2 * 0.8, -2), abs=0.1)
        assert "blocked by an obstacle" in delivery.finish().result["cause"]


def test_other_settings_show_where_and_in_what_it_first_differs(run, tmp_path):
    write_yaml(tmp_path / "slow.yaml", {"mission": {"loading_s": 2.5}})
    called("replay", run.folder, "--settings", tmp_path / "slow.yaml", "--out", tmp_path / "out")
    result = json.loads((tmp_path / "out/result.json").read_bytes())
    assert result["first_difference_s"] == pytest.approx(1.1, abs=0.11)  # when it left the first time
    assert "the job: recorded to dropoff; replayed loading" in result["differences"][0]
    assert read_yaml(tmp_path / "out/settings.yaml")["settings"]["control"]["samples"] == 300


def test_a_damaged_tape_and_a_bad_video_name_are_refused(run, tmp_path):
    copy = shutil.copytree(run.folder, tmp_path / "copy")
    with pytest.raises(InputError, match=r"use \.mp4"):
        called("replay", copy, "--video", "run.avi", "--out", tmp_path / "out")
    (copy / FILE_NAME).write_bytes(b"not a tape")
    with pytest.raises(InputError, match="damaged"):
        called("replay", copy, "--out", tmp_path / "out")


def test_the_geojson_lies_on_the_earth_where_the_robot_stood(run, tmp_path):
    save_campaign(tmp_path, load_world(run.folder.parent / "room.yaml"), {"7": run.folder})
    features = json.loads((tmp_path / "campaign.geojson").read_bytes())["features"]
    *_, stood = (each for each in features if each["properties"]["kind"] == "stood")
    bearing, _, metres = pyproj.Geod(ellps="WGS84").inv(
        DATUM["longitude"], DATUM["latitude"], *stood["geometry"]["coordinates"]
    )
    east_north = metres * np.array((math.sin(math.radians(bearing)), math.cos(math.radians(bearing))))
    assert east_north == pytest.approx((run.trajectory["x"][-1], run.trajectory["y"][-1]), abs=0.3)
    assert stood["properties"]["episode"] == "7" and Image.open(tmp_path / "campaign.png").width > 500


def test_a_tape_keeps_every_bit_and_type(tmp_path):
    ranges = np.array([0.1, np.inf, np.nan], np.float32)
    readings = [
        Scan(0.1, np.float32(0.3), 0.1, 0.1, 9.0, ranges, mount=Mount(frame="rear", x_m=-0.2)),
        Odometry(1 / 3, Pose(1, 2, 3), Twist(0.1)),
        m.AutonomyRequest(0.0, m.Autonomy.MANUAL),
    ]
    with taping(tmp_path) as write:
        write(Tick(0.5, readings, ["planner"]), [])
    (tick,) = read_tape(tmp_path / FILE_NAME)
    assert (repr(tick.readings), tick.stalled) == (repr(readings), ["planner"])


def test_on_a_graph_only_a_difference_that_is_large_and_lasts_counts():
    def speeds(bump_mps, lasting_s):
        times = np.arange(0, 10, 0.05)
        return [Decision("base's command", t, "", (1 + bump_mps * (4 <= t < 4 + lasting_s), 0.0)) for t in times]

    def first(*bump, exact=False):
        return [difference.stamp for difference in first_differences(speeds(0, 0), speeds(*bump), exact)]

    assert (first(0.5, 0.3), first(0.05, 3), first(0.5, 2), first(1e-9, 0.05, exact=True)) == ([], [], [4], [4])


def test_a_long_run_keeps_a_bounded_number_of_moments_and_all_before_an_event():
    log = EpisodeLog(Pose())
    log.add(m.Estimate(0.0, 0, Pose(), np.eye(3), Pose(), m.Health.GOOD))
    for step in range(10_000):
        log.add(replace(Odometry(0.0, Pose(), Twist()), stamp=step * beliefs.PERIOD_S))
        if step == 1234:
            log.note(step * beliefs.PERIOD_S, "contact")
    numbers = [moment.number for moment in log.beliefs.moments]
    assert len(numbers) <= beliefs.MAX_MOMENTS and np.diff(numbers).max() <= 16
    assert {*range(1215, 1235), *range(9980, 10_000)} <= set(numbers)
