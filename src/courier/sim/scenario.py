"""Everything that fixes one simulated episode."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np
import shapely

from courier.core.errors import InputError
from courier.core.geometry import Array, Pose, length, points_along
from courier.core.messages import InitialPose, Leg
from courier.core.motion.footprint import corners
from courier.core.profile import Profile
from courier.sim.crowd import Crowd
from courier.sim.markers import board, hung_markers
from courier.sim.pedestrians import Pedestrians
from courier.sim.randomization import Conditions, in_disc, stream
from courier.sim.scripted import Cast
from courier.sim.site import displaced_levels, scatter_clutter
from courier.world.features import KINDS, Feature, Role
from courier.world.formats.scenariofile import ScenarioFile
from courier.world.model import Level, Marker, Place, World
from courier.world.passages import Passage
from courier.world.relief import Relief
from courier.world.routing import Ways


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
    upstairs: tuple[tuple[Feature, ...], ...] = ()  # the solids of each upper floor
    passages: tuple[tuple[Passage, ...], ...] = ()  # the doors and lifts of each level, as they really stand
    broken: tuple[str, ...] = ()  # those that do not work
    start_level: int = 0
    charges: tuple[float, ...] = ()  # of each robot at the start. By default they are full
    unmapped: tuple[
        Feature, ...
    ] = ()  # hazards, surfaces and hills on the ground floor, of which the robot is not told

    @property
    def solids_by_level(self) -> tuple[tuple[Feature, ...], ...]:
        return self.solids, *self.upstairs

    @cached_property
    def true_levels(self) -> tuple[Level, ...]:
        """For their hazards and surfaces."""
        ground, *upper = self.world.levels
        return (replace(ground, features=ground.features + self.unmapped) if self.unmapped else ground, *upper)

    @cached_property
    def relief(self) -> Relief:
        """Of the ground floor."""
        level, drawn = self.world.levels[0], self.conditions
        features = (*level.features, *self.unmapped, *(solid for solid in self.solids if solid.is_a_lip))
        return Relief(features, level.roads, level.elevation, drawn.kerb_m, drawn.lip_m, drawn.land_scale)

    def with_script(self, script: ScenarioFile) -> "Scenario":
        features = [feature for entry in script.features for feature in entry.features()]
        solids = tuple(feature for feature in features if KINDS[feature.kind].role is Role.SOLID)
        body = self.profile.body
        for start in self.starts if self.start_level == 0 else ():
            outline = shapely.Polygon(corners(np.array([start]), body.outline)[0])
            if kinds := [f.kind for f in features if _is_in_the_way(f) and f.shape.intersects(outline)]:
                raise InputError(
                    f"The scenario puts a {kinds[0]} where the robot starts, at {start.x:.1f},{start.y:.1f}."
                )

        def cast() -> Crowd:
            return Cast(script.people, self.crowd() if self.crowd else None, stream(self.seed, "cast"))

        flat = tuple(feature for feature in features if KINDS[feature.kind].role is not Role.SOLID)
        return replace(
            self,
            solids=self.solids + solids,
            unmapped=self.unmapped + flat,
            crowd=cast if script.people else self.crowd,
        )

    def told_start(self, robot: int = 0) -> InitialPose:
        """The starting pose as the robot is given it: roughly."""
        rng = stream(self.seed, f"start {robot}")
        error_m, error_rad = self.conditions.start_error_m, math.radians(self.conditions.start_error_deg)
        error = Pose.at(in_disc(rng, error_m), rng.uniform(-error_rad, error_rad))
        covariance = np.diag(np.square((error_m / 2 + 0.01, error_m / 2 + 0.01, error_rad / 1.7 + 0.002)))
        return InitialPose(0.0, self.starts[robot].compose(error), covariance)


def _is_in_the_way(feature: Feature) -> bool:
    return feature.kind == "pit" or (KINDS[feature.kind].role is Role.SOLID and not feature.is_a_lip)


def along_route(
    ways: Ways, legs: Sequence[Leg], profile: Profile, conditions: Conditions, seed: int, spared: Sequence[Place] = ()
) -> Scenario:
    """A robot at the start of a route, facing roughly along it, with clutter and people on its way.

    Clutter keeps clear of the route's ends, the world's places, and those in `spared`.
    """
    world, route = ways.world, polyline(legs)
    reachable = [place for place, ok in zip(world.places, ways.reachable(world.places), strict=True) if ok]
    dx, dy = points_along(route, np.array((2.0,)))[0] - route[0]
    start = Pose.at(route[0], math.atan2(dy, dx) + stream(seed, "heading").uniform(-1.0, 1.0))
    # A robot that is put down close to a wall is not put down inside it.
    room = shapely.Point(route[0]).buffer(profile.body.turning_radius_m + profile.envelope.margin_m)
    built, markers = displaced_levels(world, conditions, seed, room), hung_markers(world, conditions, seed)

    def stops(level: int) -> Array:
        ends = [xy for xy, leg in ((route[0], legs[0]), (route[-1], legs[-1])) if leg.level == level]
        return np.array([*ends, *(place.xy for place in reachable if place.level == level)]).reshape(-1, 2)

    def solids_on(level: int) -> tuple[Feature, ...]:
        boards = (board(marker) for marker in markers if world.level_of(marker) == level)
        way = [leg for leg in legs if leg.level == level]
        clear = np.vstack((stops(level), *(place.xy for place in spared if place.level == level)))
        clutter = scatter_clutter(ways.roadmap(level), polyline(way), clear, conditions, seed, not level) if way else []
        return (*built[level].solids.features, *boards, *clutter)

    solids, *upstairs = map(solids_on, range(len(built)))
    solids, pits = (tuple(f for f in solids if (f.kind == "pit") == wanted) for wanted in (False, True))
    outdoors = _outdoors(legs)

    def crowd() -> Crowd:
        doors = [passage.area for passage in built[0].passages.values()]
        walls = shapely.STRtree([*(f.shape for f in (*solids, *pits, *world.levels[0].hazards.features)), *doors])
        return Pedestrians(ways.roadmap(0), walls, stops(0), polyline(outdoors), conditions, seed)

    passages = tuple(tuple(level.passages.values()) for level in built)
    standing = solids, crowd if outdoors else None, markers, tuple(upstairs), passages
    return Scenario(world, profile, conditions, seed, (start,), *standing, start_level=legs[0].level, unmapped=pits)


def polyline(legs: Iterable[Leg]) -> Array:
    return np.concatenate([leg.points for leg in legs])


def _outdoors(legs: Sequence[Leg]) -> list[Leg]:
    """The longest stretch on the ground floor with no door in it. People keep to that, since they open none."""
    stretches = groupby(legs, lambda leg: leg.level == 0 and leg.kind not in ("door", "lift"))
    return max((list(part) for is_open, part in stretches if is_open), key=lambda p: length(polyline(p)), default=[])
