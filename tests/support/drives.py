"""The whole stack in PyBullet, in small worlds made for one test."""

import math

import shapely

from courier.core.geometry import Pose
from courier.core.profile import load_profile
from courier.core.ranges import load_ranges
from courier.core.settings import load_settings
from courier.runs.lockstep import Lockstep
from courier.sim.markers import board
from courier.sim.randomization import draw_conditions
from courier.sim.scenario import Scenario
from courier.world.features import Feature
from courier.world.model import Level, World


def block(kind, west, south, east, north):
    return Feature(kind, shapely.box(west, south, east, north))


def start_run(
    bounds,
    start,
    mapped=(),
    unmapped=(),
    crowd=None,
    seed=0,
    places=(),
    markers=(),
    controller="mpc",
    robot="courier",
    ground=(),
    **conditions,
):
    world, profile = World("test", (Level(bounds, tuple(mapped)),), places), load_profile(robot)
    drawn = draw_conditions(load_ranges("none"), seed).model_copy(update={"lidar_noise_m": 0.02} | conditions)
    solids = (*world.levels[0].solids.features, *unmapped, *map(board, markers))
    scenario = Scenario(world, profile, drawn, seed, (start,), solids, crowd, markers, unmapped=tuple(ground))
    return Lockstep(
        scenario,
        load_settings().changed(control={"controller": controller}),
    )


def drive_to(run, x, y, yaw=math.nan, limit_s=40.0):
    """Returns the mission's last status."""
    job, deadline = run.stack.mission.go_to(Pose(x, y, yaw), run.now), run.now + limit_s
    while run.now < deadline and not (run.log.status.job == job and run.log.status.finished):
        run.tick()
    return run.log.status
