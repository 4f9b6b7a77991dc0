"""Robots of other sizes, with no tuning."""

import numpy as np
import pytest

from commands import courier
from courier.core.files import write_yaml
from courier.core.profile import load_profile

YARD = {"bounds": [-12, -10, 12, 10], "places": {"Post": [-5, 0], "Hall": [5, 0], "Charger": [0, -5]}}


def drawn(seed):
    """From a TurtleBot's size to 1.2 × 0.8 m. The first two seeds are those ends."""
    rng = np.random.default_rng(seed)
    share = seed if seed < 2 else rng.random()
    length_m, mass_kg, braking = 0.18 + 1.02 * share, 2 + 60 * share**2, rng.uniform(1.0, 2.0)
    width_m, wheel_m = 0.18 + 0.62 * share, 0.04 + 0.12 * share
    body = {"length_m": length_m, "width_m": width_m, "height_m": 0.3 + 0.3 * share, "mass_kg": mass_kg}
    body |= {"wheel_radius_m": wheel_m, "wheel_track_m": 0.85 * width_m, "wheel_torque_nm": 3 * mass_kg * wheel_m}
    return load_profile().changed(
        body=body | {"max_payload_kg": 1 + 10 * share},
        limits={"speed_mps": 0.5 + share, "acceleration_mps2": 1.0, "deceleration_mps2": 1.25 * braking},
        envelope={"braking_mps2": braking},
        lidar={"x_m": rng.uniform(0, 0.3) * length_m, "z_m": 0.2 + 0.1 * share},
        camera=None,
    )


@pytest.mark.parametrize("robots", [1, 2])
@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in (2, 3))])
def test_a_robot_of_any_size_delivers_alone_and_beside_another(tmp_path, seed, robots):
    write_yaml(tmp_path / "robot.yaml", drawn(seed).model_dump(mode="json"))
    write_yaml(tmp_path / "yard.yaml", YARD | {"features": [{"kind": "building", "box": [-8, 5, 8, 9]}]})
    (tmp_path / "orders.csv").write_text("pickup,dropoff\nPost,Hall\n")
    options = "--world", "yard.yaml", "--profile", "robot.yaml", "--robots", robots, "--pedestrians", 0
    done = courier("fleet", "orders.csv", *options, "--in-process", "--console", 0, home=tmp_path)
    assert (done.returncode, "with 0 contacts" in done.stdout) == (0, True), done.stdout + done.stderr


def test_a_lidar_above_a_mapped_bench_is_warned_of_and_the_bench_is_kept_clear_of(tmp_path):
    write_yaml(tmp_path / "robot.yaml", load_profile().changed(lidar={"z_m": 0.8}, depth=None).model_dump(mode="json"))
    wall = {"kind": "wall", "line": [[-2, -2.5], [8, -2.5], [8, 2.5], [-2, 2.5], [-2, -2.5]]}
    features = [wall, {"kind": "bench", "box": [3, -0.9, 3.6, 0.9]}]
    write_yaml(tmp_path / "room.yaml", {"places": {"A": [0, 0], "B": [6.5, 0]}, "features": features})
    options = "--world", "room.yaml", "--profile", "robot.yaml", "--from", "A", "--to", "B", "--pedestrians", 0
    done = courier("deliver", *options, "--in-process", home=tmp_path)
    assert (done.returncode, "with 0 contacts" in done.stdout, "0.8 m up" in done.stderr) == (0, True, True)
