"""Both environments against Gymnasium's checker, and the planar one against PyBullet and plain NumPy."""

import math

import gymnasium
import numpy as np
import pytest
import shapely
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from commands import YARD
from courier.autonomy.policy.encoder import BEARINGS, MOTION, PERIOD_S, REACH_M, RISKS, fan_of
from courier.core.geometry import Pose, Twist, wrap
from courier.core.messages import BaseCommand
from courier.core.profile import load_profile
from courier.core.ranges import load_ranges
from courier.core.readings import Scan
from courier.core.visibility import View
from courier.learning.bullet_env import BulletEnv
from courier.learning.planar_env import PlanarEnv, PlanarVectorEnv, planar_draw
from courier.learning.planar_senses import WORK_SHAPE, cast
from courier.learning.rewards import COSTS, DAWDLING, GATE, intrusion
from courier.runs.delivery_scenario import make_delivery
from courier.runs.reports.pages import COLOURS
from courier.runs.run_config import make_config
from courier.sim.randomization import draw_conditions
from courier.sim.scenario import Scenario
from courier.sim.simulator import Simulator
from courier.world.features import Feature
from courier.world.model import Level, World

PROFILE = load_profile()


@pytest.mark.parametrize(("name", "options"), [("Planar", {"courses": 12}), ("Bullet", {"world": str(YARD)})])
def test_gymnasiums_checker_passes_and_the_robot_is_drawn_in_the_middle(name, options):
    env = gymnasium.make(f"courier.learning:Courier{name}-v0", render_mode="rgb_array", **options)
    check_env(env.unwrapped)
    env.reset(seed=0)
    assert env.render()[200, 320].tobytes().hex() == COLOURS["robot"][1:]
    env.close()


def follow(observations):
    """A driver who steers for the path, and heeds nothing else."""
    off_rad, nearly_there = 1.5 * observations[..., MOTION - 2], observations[..., MOTION - 1]
    return np.stack(((1 - np.abs(off_rad)).clip(0, 1) * np.minimum(0.7, 1.05 - nearly_there), off_rad), axis=-1)


def test_in_pybullet_the_return_is_the_way_driven():
    config = make_config(str(YARD), start="post", end="hall", pedestrians=0)
    env, total, over = BulletEnv(deliveries=lambda _: make_delivery(config)), 0.0, False
    observation, _ = env.reset(seed=1)
    while not over:
        observation, reward, terminated, truncated, info = env.step(follow(observation))
        total, over = total + reward + DAWDLING, terminated or truncated
    assert info["arrived"]
    assert total - 3 == pytest.approx(env.run.log.distance_m(), rel=0.15)
    env.close()


def test_one_seed_gives_one_run_whatever_other_environments_do():
    first, second = (PlanarVectorEnv(16, courses=12) for _ in range(2))
    observations = [env.reset(seed=5)[0] for env in (first, second)]
    for _ in range(120):
        observations = [env.step(follow(seen))[0] for env, seen in zip((first, second), observations, strict=True)]
    assert np.array_equal(*observations)


def test_an_ended_episode_is_reported_as_in_gymnasiums_own_vector_environment():
    def first_arrival(env):
        observations, _ = env.reset(seed=0)
        for _ in range(1000):
            observations, _, terminated, truncated, info = env.step(follow(observations))
            if "final_info" in info and info["final_info"]["arrived"].any():
                return observations, terminated | truncated, info
        pytest.fail("Nobody arrived.")

    theirs = SyncVectorEnv([lambda: PlanarEnv(courses=12)] * 2, autoreset_mode=AutoresetMode.SAME_STEP)
    shapes = []
    for env in (theirs, PlanarVectorEnv(2, courses=12)):
        observations, ended, info = first_arrival(env)
        final = info["final_info"]
        masks = info["_final_info"], info["_final_obs"], final["_arrived"], final["_costs"]
        assert all(np.array_equal(mask, ended) for mask in masks)
        robot = final["arrived"].argmax()
        assert info["final_obs"][robot][MOTION - 1] > 0.9 > observations[robot][MOTION - 1]  # how near the end is
        shapes.append([(final[key].shape, final[key].dtype) for key in ("arrived", "costs")])
    assert shapes[0] == shapes[1]


def test_circling_earns_nothing_and_heedless_driving_runs_into_people_and_the_gate():
    env = PlanarVectorEnv(128, courses=40)
    observations, costs = env.reset(seed=0)[0], np.zeros(len(COSTS))
    assert np.mean([env.step(np.tile((0.3, 1.0), (128, 1)))[1] for _ in range(140)]) < 0.002
    for _ in range(150):
        observations, *_, info = env.step(follow(observations))
        costs += info["costs"].sum(axis=0)
    assert costs.all()


def test_the_lidar_meets_discs_where_geometry_says():
    rng = np.random.default_rng(0)
    for _ in range(30):
        discs, pose = np.vstack((rng.uniform(-5, 5, (2, 40)), rng.uniform(0.05, 0.5, 40))), Pose(*rng.uniform(-2, 2, 3))
        discs = discs[:, np.hypot(*(discs[:2].T - pose.xy).T) > discs[2] + 0.25].astype(np.float32, order="C")
        fan = np.full(len(BEARINGS), REACH_M, np.float32)
        cast(fan, discs, discs.shape[1], *pose.xy, math.cos(pose.yaw), math.sin(pose.yaw), np.empty(WORK_SHAPE, "f4"))
        local = (pose.inverse().apply(discs[:2].T) @ (1, 1j)) * np.exp(-1j * BEARINGS)[:, None]
        with np.errstate(invalid="ignore"):
            ranges = np.where(local.real > 0, local.real - np.sqrt(discs[2] ** 2 - local.imag**2), np.nan)
        assert fan == pytest.approx(np.nanmin(ranges, axis=1, initial=REACH_M), abs=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_same_commands_give_nearly_the_same_drive_and_view_in_both_simulators(seed):
    conditions, rng = draw_conditions(load_ranges("hard"), seed), np.random.default_rng(seed)
    unmodelled = "wheel_mismatch", "lidar_dropout", "lidar_rolls", "sensor_delay_s", "slip_share", "slip_rad_per_m"
    conditions = conditions.model_copy(update=dict.fromkeys(unmodelled, 0))
    discs = np.array([(x, y, 0.4) for x in range(-6, 7, 2) for y in (-3.6, 3.6)])
    env = PlanarVectorEnv(1, courses=10)
    env.world.courses["count"], env.world.courses["crowding"] = len(discs), 0
    env.world.courses["discs"][:, :, : len(discs)] = discs.T
    env.world.draws[:] = planar_draw(PROFILE, conditions, 1)
    env.world.draws["delay_s"] = conditions.command_delay_s  # here no stage comes between
    env.reset(seed=0)
    state = env.states[0]
    state["x"], state["y"], state["cos"], state["sin"], state["cap_mps"] = -3, 0, 1, 0, 1.5
    posts = tuple(Feature("bollard", shapely.Point(x, y), 2 * radius) for x, y, radius in discs)
    scenario = Scenario(World("", (Level((-9, -9, 9, 9)),)), PROFILE, conditions, seed, (Pose(-3),), posts)
    actions = np.repeat(np.column_stack((rng.uniform(0.2, 1, 8), np.tile((0.3, -0.3), 4) * rng.random(8))), 5, axis=0)
    with Simulator(scenario) as simulator:
        robot = simulator.robots[0]
        robot.base.carry(True)
        for action in actions:
            assert env.step(action)[-1]["costs"][0, GATE] == 0
            robot.receive(BaseCommand(simulator.now, Twist(*state["sent"][0])), simulator.now)
            for _ in range(round(PERIOD_S / 0.025)):
                simulator.advance()
            assert robot.state.pose.distance(Pose(state["x"], state["y"])) < 0.15
            assert abs(wrap(robot.state.pose.yaw - math.atan2(state["sin"], state["cos"]))) < math.radians(4)
        (scan,) = (reading for reading in simulator.sense()[0] if isinstance(reading, Scan))
    nearest = [
        fan.reshape(RISKS // 3, -1).min(axis=1) for fan in (fan_of(View(scan, PROFILE.lidar).points), state["fan"])
    ]
    assert state["x"] > -1
    assert np.median(np.abs(np.subtract(*nearest))[np.minimum(*nearest) < REACH_M]) < 0.15


def test_walking_at_someone_intrudes_before_it_touches_and_walking_away_does_not():
    toward, beside, away = (intrusion(2.0, y, vx, 0.0, 0.3) for y, vx in ((0.0, -2.0), (0.9, -2.0), (0.0, 2.0)))
    assert toward > beside > away == 0


def test_walkers_copy_the_pace_of_recorded_ones(tmp_path):
    """The one recorded walker hurries at 2.5 m/s, which no made-up one does."""
    (path := tmp_path / "crowd.csv").write_text("t,id,x,y\n0,1,0,0\n60,1,90,120\n")
    shares = []
    for crowds in ((), (path,)):
        env = PlanarVectorEnv(200, courses=12, crowds=crowds)
        env.reset(seed=0)
        people = env.walkers[np.arange(env.walkers.shape[1]) < env.states["walkers"][:, None]]
        shares.append(np.isclose(np.hypot(people["vx"], people["vy"]), 2.5).mean())
    assert shares[0] == 0 and 0.35 < shares[1] < 0.8


def test_a_robot_that_sees_the_ground_backs_only_over_what_it_has_seen():
    env = PlanarVectorEnv(32, courses=12)
    env.level = 0.0
    observations, _ = env.reset(seed=0)
    assert (env.states["reverse_mps"] == 0).all()
    for _ in range(35):
        observations = env.step(follow(observations))[0]
    assert np.median(env.states["reverse_mps"]) == PROFILE.backing_mps > 0
