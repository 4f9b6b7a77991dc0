"""Everything that fixes one simulated episode."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely

from courier.geometry import Array, Pose, points_along
from courier.messages import InitialPose
from courier.robot import Profile
from courier.sim.crowd import Crowd
from courier.sim.pedestrians import Pedestrians
from courier.sim.randomization import Conditions, in_disc, stream
from courier.sim.signs import board, hung_markers
from courier.sim.site import displaced_solids, scatter_clutter
from courier.world.model import Feature, Marker, World
from courier.world.roadmap import Roadmap


@dataclass(frozen=True)
class Scenario:
    """`world` is the robot's map. `solids` is what really stands there, and `crowd` makes the people."""

    world: World
    profile: Profile
    conditions: Conditions
    seed: int
    starts: tuple[Pose, ...]  # one for each robot
    solids: tuple[Feature, ...]
    crowd: Callable[[], Crowd] | None = None
    markers: tuple[Marker, ...] = ()  # as they really hang

    def told_start(self, robot: int = 0) -> InitialPose:
        """The starting pose as the robot is given it: roughly."""
        rng = stream(self.seed, f"start {robot}")
        error_m, error_rad = self.conditions.start_error_m, math.radians(self.conditions.start_error_deg)
        error = Pose.at(in_disc(rng, error_m), rng.uniform(-error_rad, error_rad))
        covariance = np.diag(np.square((error_m / 2 + 0.01, error_m / 2 + 0.01, error_rad / 1.7 + 0.002)))
        return InitialPose(0.0, self.starts[robot].compose(error), covariance)


def along_route(
    world: World, roadmap: Roadmap, route: Array, profile: Profile, conditions: Conditions, seed: int
) -> Scenario:
    """A robot at the start of a route, facing roughly along it, with clutter and people on its way."""
    level = roadmap.level
    places = [place.xy for place, ok in zip(world.places, roadmap.reachable(world.places), strict=True) if ok]
    stops = np.array([route[0], route[-1], *places])
    dx, dy = points_along(route, np.array((2.0,)))[0] - route[0]
    start = Pose.at(route[0], math.atan2(dy, dx) + stream(seed, "heading").uniform(-1.0, 1.0))
    # A robot that is put down close to a wall is not put down inside it.
    room = shapely.Point(route[0]).buffer(profile.body.turning_radius_m + profile.envelope.margin_m)
    pairs = zip(level.solids.features, displaced_solids(level, conditions, seed), strict=True)
    solids = [mapped if moved.shape.intersects(room) else moved for mapped, moved in pairs]
    markers = hung_markers(world, conditions, seed)
    solids += map(board, markers)
    solids += scatter_clutter(level, route, stops, conditions, seed)

    def crowd() -> Crowd:
        walls = shapely.STRtree([feature.shape for feature in (*solids, *level.hazards.features)])
        return Pedestrians(roadmap, walls, stops, route, conditions, seed)

    return Scenario(world, profile, conditions, seed, (start,), tuple(solids), crowd, markers)
