"""Identification, against a base that is simulated here in another way, against PyBullet, and on real bags."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import bagfiles
from commands import pasted
from courier.bench.bases.identify import Identifications
from courier.bench.bases.recording import drive_through
from courier.cli.app import app
from courier.core.errors import InputError
from courier.core.geometry import Pose, Twist
from courier.core.messages import BaseCommand
from courier.core.profile import Mount, load_profile
from courier.core.ranges import load_ranges
from courier.core.readings import Fix, Imu, Odometry, Scan
from courier.recordings.bag import Bag
from courier.recordings.cross_checks import gnss_scale
from courier.recordings.drive import Drive
from courier.recordings.identify.identification import QUANTITIES, identify
from courier.recordings.identify.outputs import centred_ranges, fitted_profile
from courier.recordings.scan_motion import Pair, scan_account
from courier.runs.run_config import make_config
from courier.sim.randomization import draw_conditions
from courier.world.datum import Datum

PROFILE, RANGES = load_profile(), load_ranges()
STEPS = [(1, 0, 0), (2.5, 1, 0), (2, 0, 0), (1.5, 0.3, 0), (1, 0, 0), (2, 0, 1), (1.5, 0, 0)]


def saturating_base(script=STEPS, delay_s=0.2, lag_s=0.15, speed_up=0.8, slow_down=1.2, top_mps=9.0, turn=0.8):
    """A motor loop that runs out of torque, by Euler steps of 2 ms. It reports at 25 Hz."""
    asked = np.repeat([row[1:] for row in script], [round(500 * row[0]) for row in script], axis=0).astype(float)
    rng, pose, v, w, told = np.random.default_rng(0), Pose(), 0.0, 0.0, []
    for step, command in enumerate(asked):
        now, (to_v, to_w) = bagfiles.EPOCH + step / 500, asked[max(0, step - round(500 * delay_s))]
        if step % 50 == 0:
            told.append(BaseCommand(now, Twist(*command)))
        if step % 20 == 0:
            told.append(Odometry(now, pose.compose(Pose(*rng.normal(0, 1e-4, 3))), Twist(v, w)))
            told.append(Imu(now, (0, 0, turn * w + rng.normal(0.01, 0.004)), (0, 0, 9.81)))
        v += min(max((min(to_v, top_mps) - v) / lag_s, -slow_down), speed_up) / 500
        w += min(max((to_w - w) / lag_s, -2.5), 2.5) / 500
        pose = pose.compose(Pose(v / 500, 0, w / 500))
    return told


def values(told):
    return {name: seen.value for name, seen in identify(Drive(told), PROFILE, RANGES).revealed.items()}


def run(*arguments):
    return CliRunner().invoke(app, ["identify", *map(str, arguments)], catch_exceptions=False).output


def as_bag(folder, told, ahead_s=0.0, topics=("/cmd_vel",)):
    """With unstamped commands, by a recorder whose clock is `ahead_s` behind the robot's."""
    records = []
    for one in told:
        if isinstance(one, Odometry):
            records.append(("/odom", one.stamp - ahead_s, bagfiles.odom(one.stamp, *one.pose, *one.twist)))
        elif isinstance(one, BaseCommand):
            twist = "geometry_msgs/msg/Twist", {"linear": {"x": one.twist.v}, "angular": {"z": one.twist.w}}
            records += [(topic, one.stamp - ahead_s, twist) for topic in topics]
    return bagfiles.write_bag(folder, records)


def test_it_recovers_a_base_that_is_built_otherwise_than_the_simulators():
    found = values(saturating_base([(3, 0, 0), *STEPS], top_mps=0.8))
    true = {"command_delay_s": 0.2, "motor_lag_s": 0.15, "acceleration_mps2": 0.8, "deceleration_mps2": 1.2}
    assert {name: found[name] for name in true} == pytest.approx(true, rel=0.1)
    assert found["turn_scale"] == pytest.approx(0.8, abs=0.02)
    assert (found["gyro_bias_rps"], found["gyro_noise_rps"]) == pytest.approx((0.01, 0.004), rel=0.3)
    assert "wheel_scale" not in found  # nothing but the wheels saw it travel


def test_it_recovers_the_hidden_values_of_a_pybullet_base(tmp_path, monkeypatch):
    steady = load_ranges().model_copy(update={"slip_share": (0, 0)})  # over 9 m, slip passes for a wheel's size
    monkeypatch.setattr("courier.bench.bases.identify.load_ranges", lambda: steady)
    row = Identifications(make_config(), bags={}).run("7", tmp_path)
    assert row["success"], row["reason"]
    assert row["error_wheel_scale"] < 0.01
    assert row["error_turn_scale"] < 0.02
    assert row["error_lidar_noise_m"] < 0.15 * row["true_lidar_noise_m"]


def test_a_gentle_drive_reveals_no_ramps_and_leaves_the_envelope_alone():
    swell = [(0.1, 0.3 * (1 - math.cos(step / 10)), 0) for step in range(126)]
    found = identify(Drive(saturating_base(swell, delay_s=0.04, lag_s=0.03)), PROFILE, RANGES)
    assert found.response
    assert fitted_profile(found, PROFILE) == PROFILE


def test_a_brisk_base_never_loosens_the_envelope():
    given = PROFILE.changed(envelope={"braking_mps2": 0.5})
    found = identify(Drive(saturating_base(delay_s=0.04, lag_s=0.03)), given, RANGES)
    assert fitted_profile(found, given).limits.deceleration_mps2 == pytest.approx(1.2, rel=0.05)
    assert fitted_profile(found, given).envelope == given.envelope


def test_commands_that_the_wheels_did_not_follow_reveal_nothing():
    told = saturating_base()
    others = saturating_base([(1, 0, 0), (2, 0, -1), (6, 0, 0), (2.5, 0.5, 0)])
    mixed = [one for one in told if isinstance(one, Odometry)] + [one for one in others if isinstance(one, BaseCommand)]
    found = identify(Drive(mixed), PROFILE, RANGES)
    assert not found.revealed
    assert "do not follow" in found.remarks[0]
    assert centred_ranges(found, RANGES) == RANGES


def test_a_clock_that_is_set_during_the_drive_costs_only_what_came_before():
    told = [replace(one, stamp=one.stamp - 1e9 * (one.stamp < bagfiles.EPOCH + 0.3)) for one in saturating_base()]
    assert values(told)["command_delay_s"] == pytest.approx(0.2, abs=0.02)


def test_gnss_gives_the_wheel_scale_of_a_long_drive():
    datum, rng, told = Datum(latitude=48, longitude=11), np.random.default_rng(0), []
    for second in range(600):
        told.append(Odometry(second, Pose(second, 0, 0), Twist(1, 0)))
        told.append(Fix(second, *datum.to_earth(*rng.normal((0, 0.93 * second), 0.5)), 0.5))
    assert gnss_scale(Drive(told)).value == pytest.approx(0.93, abs=0.015)


def test_uneven_stamps_do_not_shrink_the_scale_that_scans_show():
    rng = np.random.default_rng(0)
    stamps = np.cumsum(rng.uniform(0.1, 0.3, 400))
    told = [Odometry(at, Pose(at, 0, 0), Twist(1, 0)) for at in stamps]
    drive = Drive([*told, *(Scan(at, 0.0, 0.1, 0.1, 10.0, np.ones(8)) for at in stamps)])
    spans = zip(stamps[:-4:4], stamps[4::4], strict=True)
    pairs = [Pair((a, b), Pose(*rng.normal((b - a, 0, 0), (0.07, 0.03, 0))), 250 * np.eye(3)) for a, b in spans]
    assert scan_account(pairs, drive, Mount(frame="")).scale.value == pytest.approx(1, abs=0.03)


def test_the_written_files_make_the_simulator_drive_like_the_robot(tmp_path):
    told = saturating_base()
    printed = run(as_bag(tmp_path, told, ahead_s=500.0), "--out", tmp_path / "out")
    assert "wheel scale         1.0000  not revealed" in printed
    assert (tmp_path / "out/prediction.png").stat().st_size > 10_000

    profile, ranges = load_profile(tmp_path / "out/profile.yaml"), load_ranges(tmp_path / "out/randomization.yaml")
    assert np.mean(ranges.command_delay_s) == pytest.approx(0.2, abs=0.02)
    assert ranges.wheel_scale == RANGES.wheel_scale
    assert profile.envelope.braking_mps2 < 1.2
    assert profile.envelope.max_delay_s >= ranges.command_delay_s[1] + ranges.motor_lag_s[1] - 1e-4

    def miss_mps(profile, ranges):
        simulated = Drive(one for _, one in drive_through(STEPS[:3], profile, draw_conditions(ranges, 0), 0)).twists
        real = Drive(told).twists
        return np.abs(
            np.interp(simulated[:, 0] - simulated[0, 0], real[:, 0] - real[0, 0], real[:, 1]) - simulated[:, 1]
        )

    assert miss_mps(profile, ranges).mean() < miss_mps(PROFILE, RANGES).mean() / 2


def test_a_robot_that_stands_reveals_nothing_of_its_motion(tmp_path):
    assert "did not move" in run(as_bag(tmp_path, saturating_base([(1, 0, 0)])), "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out/result.json").read_text())["not_revealed"] == list(QUANTITIES)
    assert load_profile(tmp_path / "out/profile.yaml") == PROFILE


@pytest.mark.parametrize(
    ("topics", "chosen"),
    [(("/cmd_vel_nav", "/shadow/cmd_vel", "/robot/cmd_vel"), "/robot/cmd_vel"), (("/a", "/b"), None)],
)
def test_it_takes_the_commands_that_the_base_obeyed_or_asks(tmp_path, topics, chosen):
    with Bag(as_bag(tmp_path, saturating_base([(0.3, 0, 0)]), topics=topics)) as bag:
        if chosen:
            assert bag.drive()[1]["cmd_vel"].name == chosen
        else:
            with pytest.raises(InputError, match="--cmd-vel /a"):
                bag.drive()
        with pytest.raises(InputError, match="--skip 5 is outside"):
            bag.drive(skip_s=5)


@bagfiles.on_public_recordings
def test_on_a_real_drive_it_predicts_a_withheld_part_better_than_the_nominal_model(tmp_path):
    row = Identifications(make_config(), bags={"neato": bagfiles.PUBLIC / "neato_drive_square"}).run("neato", tmp_path)
    assert row["success"], row["reason"]
    assert "deceleration_mps2" in json.loads((tmp_path / "result.json").read_text())["not_revealed"]  # at 5 Hz


def test_the_command_that_it_suggests_is_safe_to_paste(tmp_path):
    out = tmp_path / "my $(touch gone)"
    line = run(as_bag(tmp_path, saturating_base([(1, 0, 0)])), "--out", out).partition("Try it: ")[2]
    files = "--profile", str(out / "profile.yaml"), "--randomize", str(out / "randomization.yaml")
    assert pasted(line, tmp_path) == ["deliver", *files]
