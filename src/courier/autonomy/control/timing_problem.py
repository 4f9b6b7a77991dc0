"""A hard problem for timing the MPC. It needs no simulator, so that a robot's own computer can be timed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import shapely

from courier.autonomy.control.controller import modelled
from courier.autonomy.control.fields import Fields, build_fields
from courier.autonomy.control.prediction import Company, forecast
from courier.autonomy.control.rollouts import STEP_S, Robot
from courier.autonomy.stopping import walkers_at
from courier.core.geometry import Array, resample
from courier.core.messages import People
from courier.core.profile import Profile
from courier.core.settings import Settings
from courier.world.shapes import outline_edges

PEOPLE, DELAY_S = 20, 0.1


class Scene(NamedTuple):
    """The arguments of one `Mppi.step`."""

    start: Array
    fields: Fields
    company: Company
    robot: Robot


def crowded_scene(
    profile: Profile, settings: Settings, steps: int, rng: np.random.Generator
) -> tuple[Scene, Callable[[], Fields]]:
    """A robot under way beside a wall, with posts and people ahead, and the call that builds its fields."""
    limits, times = profile.limits, STEP_S * np.arange(1, steps + 1)
    travel_m = limits.speed_mps * times[-1]
    reach_m = travel_m + profile.body.turning_radius_m + 0.5
    wall = shapely.box(-reach_m, -2.2, reach_m, -2.0)
    posts = shapely.buffer(shapely.points(rng.uniform((1.5, -1.5), (reach_m, 1.5), (4, 2))), 0.15)
    obstacles = outline_edges(np.append(posts, wall), spacing_m=0.05)[:, 0]
    path = resample(np.array(((0.0, 0.0), (3 * reach_m, 1.0))), 0.1)
    fields = partial(build_fields, np.zeros(2), 2 * reach_m, obstacles, path, profile.body)

    # Halfway through the horizon each person is on ground that the robot can reach, so none can be left out.
    velocities = rng.normal(0.0, (0.9, 0.4), (PEOPLE, 2))
    halfway = rng.uniform((0.2, -0.35), (0.9, 0.35), (PEOPLE, 2)) * travel_m
    sigmas = np.full(PEOPLE, 0.05), np.full(PEOPLE, 0.2)
    tracks = People(0.0, np.arange(PEOPLE), halfway - velocities * times[-1] / 2, velocities, *sigmas)

    control, radius_m = settings.control, settings.perception.person_radius_m
    robot = modelled(profile, limits.speed_mps, limits.speed_mps, DELAY_S)
    start = np.array((0.0, 0.0, 0.0, 0.7 * limits.speed_mps, 0.0, 0.0))
    crowd = forecast(tracks, times, radius_m, control.personal_space_m, control.berth_m)
    walkers = walkers_at(tracks, 0.0, radius_m)
    return Scene(start, fields(), Company(crowd, walkers, np.empty((0, 6)), DELAY_S), robot), fields
