import csv
import json
import math
import os

import numpy as np
import pytest

from courier.autonomy.control.rollouts import STEP_S, Robot, Weights, score
from courier.autonomy.control.timing_problem import crowded_scene
from courier.autonomy.schedule import SCHEDULE
from courier.bench.speed import timing as speed
from courier.core.geometry import norms
from courier.core.profile import load_profile
from courier.core.settings import load_settings
from courier.runs.run_config import load_config, make_config


def test_everyone_in_a_crowded_scene_comes_within_the_robots_reach():
    for seed in range(speed.SCENES):
        scene, _ = crowded_scene(load_profile(), load_settings(), speed.STEPS, np.random.default_rng(seed))
        reach_m = scene.robot.forward * STEP_S * speed.STEPS
        assert scene.company.forecast.shape[:2] == (56, 20)
        assert (norms(scene.company.forecast[..., :2] - scene.start[:2]).min(axis=0) < reach_m).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_peer_solves_the_same_problem(seed):
    pytest.importorskip("pytorch_mppi")
    from courier.bench.speed.mppi_peer import PeerMppi

    rng = np.random.default_rng(seed)
    scene, _ = crowded_scene(load_profile(), load_settings(), speed.STEPS, rng)
    commands = rng.normal((0.7, 0.0), 0.8, (4, 400, 2)).transpose(0, 2, 1).repeat(speed.STEPS // 4, axis=0)
    commands = np.ascontiguousarray(commands, np.float32)
    theirs = PeerMppi(400, speed.STEPS, Weights(), *scene).score(commands)

    (x, y, yaw, *motion), corner = scene.start, scene.fields.corner
    state = np.array((x - corner[0], y - corner[1], math.cos(yaw), math.sin(yaw), *motion), np.float32)
    robot, weights = Robot._make(np.float32(scene.robot)), Weights._make(np.float32(Weights()))
    ours = score(state, commands, scene.fields, scene.company.about(corner), robot, weights)
    # Rounding can put a sample into the next cell of a grid.
    assert np.isclose(theirs, ours, rtol=2e-4).mean() > 0.98


def test_the_benchmark_reports_every_part_and_frees_the_cores(tmp_path, monkeypatch):
    for name, value in {"SCENES": 1, "STEPS_PER_SCENE": 3, "BLOCKS": 2, "ROUTES": 2}.items():
        monkeypatch.setattr(speed, name, value)
    monkeypatch.setattr(speed, "find_spec", lambda name: None)
    world = tmp_path / "yard.yaml"
    world.write_text("name: yard\nbounds: [0, 0, 10, 10]\n")
    config, cores = (
        make_config(str(world), start="3,5", end="6,5", randomize="none", pedestrians=0),
        os.sched_getaffinity(0),
    )

    summary = speed.measure_speed(config, tmp_path)

    assert os.sched_getaffinity(0) == cores
    assert json.loads((tmp_path / "summary.json").read_text()) == {"format": 1, **summary}
    assert load_config(tmp_path / "settings.yaml") == config
    parts = summary["ms_per_simulated_second"]
    assert {*SCHEDULE, "physics"} - {"policy"} <= set(parts)
    assert sum(parts.values()) == pytest.approx(1000 / summary["real_time_factor"], rel=0.05)
    assert summary["long_route_length_m"] >= 2 * speed.BLOCK_M
    assert "pip install" in summary["peer"]
    rows = list(csv.DictReader((tmp_path / "episodes.csv").read_text().splitlines()))
    assert [row["episode"] for row in rows] == ["delivery", "build_fields", "mpc_step", "roadmap", "long_route"]
