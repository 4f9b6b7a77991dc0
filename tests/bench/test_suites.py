import math
from dataclasses import replace

import numpy as np
import pytest

from commands import YARD
from courier.bench.driving.barn import Barn, barn_score
from courier.bench.driving.crowd import CrowdSuite
from courier.bench.driving.recorded_crowds import crossing
from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist, norms
from courier.core.ground_truth import Truth
from courier.core.messages import MissionStatus, Phase
from courier.runs.delivery import judge, run_in_process, time_limit_s
from courier.runs.delivery_scenario import make_delivery
from courier.runs.lockstep import Lockstep
from courier.runs.log import EpisodeLog
from courier.runs.metrics import measure
from courier.runs.run_config import make_config
from courier.sim.crowd import Mover
from courier.sim.scripted import Circle, Replay, Tracks, read_tracks
from courier.world.formats.barn import BarnWorld


@pytest.fixture
def square(tmp_path):
    """A file of people who cross a square in straight lines, one setting off each second."""
    rng, rows = np.random.default_rng(0), ["t,frame,id,x,y"]
    for person in range(70):
        start, step = rng.uniform(-2, 2, 2), 0.5 * np.exp(1j * rng.uniform(0, math.tau))
        rows += [
            f"{person + 0.4 * n:.1f},0,{person},{start[0] + (n - 15) * step.real},{start[1] + (n - 15) * step.imag}"
            for n in range(30)
        ]
    (path := tmp_path / "square.csv").write_text("\n".join(rows))
    return path


def test_tracks_read_the_same_as_a_spreadsheet_saves_them(square):
    saved = square.with_name("saved.csv")
    text = square.read_text().upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n;;;;\r\n")
    saved.write_text("People on the square\r\n" + text, "utf-8-sig")
    assert np.array_equal(read_tracks(saved).at(20.1)[1], read_tracks(square).at(20.1)[1])
    square.with_name("bad.csv").write_text("t,id,x,y\n0,1,2,north\n")
    with pytest.raises(InputError, match="line 2"):
        read_tracks(square.with_name("bad.csv"))


@pytest.mark.parametrize("seed", range(5))
def test_a_crossing_meets_three_people_who_are_really_replayed(square, seed):
    replay, met = Replay(crossing(read_tracks(square), seed)), set()
    for time in np.arange(0, 8.5 / 1.5, 0.2):
        robot = np.array((1.5 * time, 0))
        ids, positions = replay.at(time, [Mover(robot, np.zeros(2), 0.4)])
        met |= set(ids[norms(positions - robot) < 2])
    assert len(met) >= 3


def test_a_replay_interpolates_and_leaves_out_only_who_appears_beside_the_robot():
    replay = Replay(Tracks({1: np.array([[0, 5, 0], [4, 1, 0.0]]), 2: np.array([[1, 1, 1], [4, 9, 1.0]])}))
    for time in (0.0, 1.0, 3.5):
        ids, positions = replay.at(time, [Mover(np.zeros(2), np.zeros(2), 0.4)])
    assert (ids.tolist(), positions.tolist()) == ([1], [[1.5, 0]])


def test_the_circle_crosses_once_without_people_overlapping():
    circle = Circle(np.random.default_rng(0))
    tracks = np.array([circle.at(time, [])[1] for time in np.arange(0, 30, 0.05)])
    gaps = norms(tracks[:, :, None] - tracks[:, None]) + 9 * np.eye(20)
    assert norms(tracks[0]) == pytest.approx(5)
    assert tracks[-1] == pytest.approx(-tracks[0], abs=0.1)
    assert gaps.min() > 0.3
    assert (norms(np.diff(tracks, axis=0)) / 0.05).max() < 1.41


@pytest.mark.parametrize("driver", ["mpc", "orca", "no_prediction"])
def test_each_driver_meets_the_same_people_and_a_contact_is_never_a_success(square, tmp_path, driver):
    row = CrowdSuite(make_config(), tracks=square, driver=driver).run("1", tmp_path)
    first = np.loadtxt(tmp_path / "people.csv", delimiter=",", skiprows=1)[0]
    ids, positions = crossing(read_tracks(square), 1).at(0.0)
    assert first[2:] == pytest.approx(positions[ids == first[1]][0], abs=1e-3)
    assert row["distance_m"] > 0.5
    assert not (row["success"] and row["contacts"])


def test_the_barn_score_follows_the_published_rule():
    assert [barn_score(True, seconds, 5.0) for seconds in (4, 10, 20, 90)] == [0.5, 0.5, 0.25, 0.125]
    assert barn_score(False, 10, 5.0) == 0


def test_barn_is_driven_through_a_gap_that_no_map_shows(tmp_path):
    posts = np.array([(x, 4.0, 0.075) for x in np.arange(-9, 9, 0.15) if not 0.7 < x < 1.6])
    world = BarnWorld(7, Pose(0, 0, 1.57), np.array((0.0, 8.0)), 4.5, posts)
    row = Barn(make_config(profile="jackal"), source=tmp_path, worlds={"7": world}).run("7", tmp_path)
    track = np.genfromtxt(tmp_path / "trajectory.csv", delimiter=",", names=True)
    assert (row["success"], row["score"]) == (1, 0.5)
    assert 0.7 < np.interp(4.0, track["y"], track["x"]) < 1.6


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ({}, ""),
        ({"contacts": 1}, ""),
        ({"contacts": 1, "at_fault_contacts": 1}, "at_fault_contact"),
        ({"pose": Pose(11.6, 1)}, "wrong_place"),
        ({"twist": Twist(0.2, 0)}, "moving"),
        ({"stamp": 83.0}, "timeout"),
    ],
)
def test_a_delivery_is_judged_by_the_truth_not_by_the_robots_word(change, failure):
    delivery = make_delivery(make_config(YARD, start="post", end="hall"))
    assert time_limit_s(delivery) == pytest.approx(60 + math.hypot(11, 1) / 0.5)
    log, truth = EpisodeLog(Pose()), Truth(0.0, Pose(11, 1), Twist(), 1.0, 0.0, 0, 0, np.empty(0), np.empty((0, 2)))
    for message in (truth, replace(truth, **{"stamp": 20.0} | change), MissionStatus(20.0, 1, Phase.DONE)):
        log.add(message)
    assert (judge(delivery, log)["failure"], judge(delivery, log)["delivered"]) == (failure, not failure)


@pytest.mark.parametrize(("phase", "standing_s"), [(Phase.TO_DROPOFF, 97), (Phase.DONE, 7)])
def test_a_wait_at_the_end_counts_as_standing_unless_the_parcel_was_handed_over(phase, standing_s):
    """It drives for 10 s, stands for 7, drives for 10 more, and then stands for 90, as at a kerb."""
    log, speeds = EpisodeLog(Pose()), np.repeat((1.0, 0.0, 1.0, 0.0), (200, 140, 200, 1800))
    for row, (x, speed) in enumerate(zip(speeds.cumsum() / 20, speeds, strict=True)):
        log.add(Truth(row / 20, Pose(x), Twist(speed, 0), 1.0, 0.0, 0, 0, np.empty(0), np.empty((0, 2))))
    log.add(MissionStatus(117.0, 1, phase))
    assert measure(log, make_config().profile.body)["frozen_s"] == pytest.approx(standing_s)


def test_a_late_robot_is_stopped_and_judged_late(monkeypatch):
    monkeypatch.setattr("courier.runs.delivery.time_limit_s", lambda delivery: 8.0)
    config = make_config(YARD, start="post", end="hall", pedestrians=0)
    delivery = make_delivery(config)
    with Lockstep(delivery.scenario, config.settings) as run:
        run_in_process(run, delivery)
    result = judge(delivery, run.log)
    assert next(truth for truth in run.log.truths if truth.stamp > 8).twist.v > 0.5
    assert (result["failure"], result["stopped"]) == ("timeout", True)
