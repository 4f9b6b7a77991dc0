"""What the console shows, against the gate, the world and plain statistics."""

import gzip
import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import Image

from commands import YARD
from courier.autonomy.safety.field import ProtectiveField
from courier.core import messages as m
from courier.core.geometry import Pose, Twist
from courier.core.motion.footprint import corners
from courier.core.motion.history import CommandLog
from courier.core.profile import load_profile
from courier.core.readings import Odometry, Scan
from courier.core.visibility import View
from courier.runs.run_config import make_config
from courier.web.console.robot import News
from courier.web.console.scene import Scene, swept_poses
from courier.web.console.status_text import headline
from courier.world.formats.load import load_world

PROFILE = load_profile()
CLEAR = m.SafetyState(0.0, m.SafetyMode.CLEAR, "", "", 1.5)


def yard():
    return Scene(make_config(YARD), load_world(YARD))


def heard(*messages):
    news = News(("safety",))
    for message in messages:
        news.add(message)
    return news


def scan_of(beam, range_m):
    ranges = np.full(360, np.inf)
    ranges[beam] = range_m
    return Scan(1.0, 0.0, np.radians(1), 0.1, 30.0, ranges)


@pytest.mark.parametrize("seed", range(6))
def test_the_field_shown_is_the_one_that_the_gate_keeps_clear(seed):
    rng = np.random.default_rng(seed)
    command, friction = Twist(rng.choice((-0.9, 0.8, 1.5)), rng.uniform(-1.2, 1.2)), rng.choice((0.2, 0.4, 0.8))
    odometry, sent = Odometry(1.0, Pose(3, -2, rng.uniform(-3, 3)), command.scaled(0.8)), CommandLog()
    sent.add(0.0, odometry.twist)
    sent.add(0.9, command)
    poses = swept_poses(PROFILE, odometry, sent, friction)
    bodies = shapely.union_all(shapely.polygons(corners(poses, PROFILE.body.outline)))

    verdicts = []
    for _ in range(200):
        near = poses[rng.integers(len(poses)), :2] + rng.normal(0, 0.35, 2)
        x, y, _ = odometry.pose.to(Pose.at(near))
        if np.hypot(x, y) < 0.55:  # so near that the gate's rule for getting away applies
            continue
        view = View(scan_of(round(np.degrees(np.arctan2(y, x))) % 360, np.hypot(x, y)), PROFILE.lidar)
        verdict = ProtectiveField(PROFILE).judge(command, 1.0, odometry, sent, view, odometry.pose, friction)
        shown = bodies.distance(shapely.Point(odometry.pose.apply(view.points)[0])) < PROFILE.envelope.margin_m
        assert shown == (verdict.share < 1)
        verdicts.append(shown)
    assert 10 < sum(verdicts) < len(verdicts) - 10


def test_everything_is_placed_on_the_map():
    """The robot is at (1, 0) facing x in odom, and at (10, 5) facing north on the map."""
    odom_pose, covariance = Pose(1, 0, 0), np.array(((0.5, 0.3, 0), (0.3, 0.3, 0), (0, 0, 0.1)))
    person = m.People(1.0, np.array([7]), np.array([[4.0, 0]]), np.array([[0, 1.0]]), np.zeros(1), np.zeros(1))
    intents = m.Intent("door", 1, 2, 0.7), m.Intent("none", np.nan, np.nan, 0.3)
    state = yard().state(
        heard(
            Odometry(1.0, odom_pose, Twist()),
            m.Estimate(1.0, 0, Pose(10, 5, np.pi / 2), covariance, odom_pose, m.Health.GOOD),
            scan_of(0, 2.0),
            person,
            m.TeleopState(1.0, m.Autonomy.ASSISTED, 1.0, intents=intents),
            CLEAR,
        )
    )
    assert state["scan"] == [[10, 7]]
    assert [moment[:2] for moment in state["people"][0]] == [[10, 8], [9, 8], [8, 8]]
    assert state["field"] == [[10, 5, 1.571]]
    assert [intent["at"] and intent["at"][:2] for intent in state["teleop"]["intents"]] == [pytest.approx((8, 5)), None]

    ellipse = state["position"]
    errors = np.random.default_rng(0).multivariate_normal((0, 0), covariance[:2, :2], 20_000)
    along_axes = Pose(yaw=-ellipse["angle"]).rotate(errors) / (ellipse["major"], ellipse["minor"])
    assert np.mean(np.hypot(*along_axes.T) < 1) == pytest.approx(0.95, abs=0.005)


def test_the_map_keeps_a_courtyard_open():
    chart = json.loads(gzip.decompress(yard().chart))
    (buildings,) = (layer["shapes"] for layer in chart["layers"] if layer["kind"] == "building")
    rings = [shapely.LinearRing(np.reshape(ring, (-1, 2))) for shape in buildings for ring in shape]
    # A canvas fills by winding: an anticlockwise ring adds ground, and a clockwise one takes it away.
    assert sum(shapely.Polygon(ring).area * (1 if ring.is_ccw else -1) for ring in rings) == 32 + 24 + 36 - 16


def test_an_announcement_is_shown_for_a_while_and_the_lights_all_the_time(monkeypatch):
    scene, news = yard(), heard(m.Lights(0.0, "crossing"), m.Announcement(0.0, "Crossing the road."))
    monkeypatch.setattr("courier.web.console.robot.SPOKEN_S", np.inf)
    assert scene.state(news)["signals"] == {"lights": "crossing", "said": "Crossing the road."}
    monkeypatch.setattr("courier.web.console.robot.SPOKEN_S", 0.0)
    assert scene.state(news)["signals"] == {"lights": "crossing", "said": ""}


def test_each_lidars_scan_is_drawn_from_its_own_mount_until_it_falls_silent():
    config = make_config(YARD).model_copy(update={"profile": load_profile("trolley")})
    scene, frames = Scene(config, load_world(YARD)), ("front_laser", "rear_laser")
    front, rear = (Scan(0.0, 0.0, 0.1, 0.1, 10.0, np.array([2**0.5, np.nan]), frame=frame) for frame in frames)
    news = heard(Odometry(0.0, Pose(), Twist()), front, rear)
    assert np.array(scene.state(news)["scan"]) == pytest.approx(np.array([[1.2, 1.25], [-1.7, -1.25]]))
    news.add(replace(front, stamp=2.0))
    assert len(scene.state(news)["scan"]) == 1


def test_absurd_odometry_leaves_the_console_working():
    state = yard().state(heard(Odometry(1.0, Pose(), Twist(1e12, 0)), CLEAR))
    assert ("robot" in state, "field" in state) == (True, False)


DRIVING = m.MissionStatus(0.0, 1, m.Phase.TO_DROPOFF, remaining_m=12.0)
BLOCKED = m.SafetyState(0.0, m.SafetyMode.PROTECTIVE_STOP, "obstacle", "something is in the way", 1.5)
PUSHING = m.TeleopState(0.0, m.Autonomy.ASSISTED, 1.0, "console", Twist(1, 0), Twist(1, 0))
NEIGHBOUR = m.People(0.0, np.array([1]), np.array([[2.0, 0]]), np.zeros((1, 2)), np.zeros(1), np.zeros(1))


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ((), "Waiting for the robot"),
        ((CLEAR, DRIVING), "12 m to go"),
        ((BLOCKED, DRIVING), "Stopped for safety: Something is in the way."),
        ((replace(BLOCKED, cause="no_command"), m.MissionStatus(0.0)), "Ready"),
        ((CLEAR, DRIVING, NEIGHBOUR, Odometry(0.0, Pose(), Twist(0.6, 0))), "people are near"),
        ((CLEAR, replace(DRIVING, reason="waiting for a route")), "Held up: Waiting for a route."),
        ((CLEAR, replace(DRIVING, waiting_at="Zebra", needs_assist=True)), "Waiting to cross at Zebra"),
        ((BLOCKED, DRIVING, PUSHING), "Stopped for safety"),
        ((CLEAR, DRIVING, replace(PUSHING, given=Twist(0.3, 0))), "Slower than asked"),
        ((replace(BLOCKED, mode=m.SafetyMode.EMERGENCY_STOP, reason="it tips"), PUSHING), "Emergency stop: It tips."),
    ],
)
def test_the_headline_says_why(messages, words):
    assert words in "{1}: {2}".format(*headline(heard(*messages)))


def test_a_camera_frame_keeps_its_colours():
    (news := heard()).add_picture(np.full((720, 1280, 3), (255, 0, 0), np.uint8))
    picture = Image.open(io.BytesIO(news.picture))
    assert picture.size == (640, 360)
    assert picture.getpixel((600, 300)) == pytest.approx((255, 0, 0), abs=3)


def test_the_node_is_light_until_it_is_watched_and_never_needs_the_simulator():
    script = """
import sys, courier.ros.main, courier.ros.nodes.console
assert not (found := {"numba", "cv2", "scipy", "osmium", "PIL"} & sys.modules.keys()), found
import courier.web.console.scene
assert not (found := {"pybullet", "pyrvo", "matplotlib"} & sys.modules.keys()), found
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
