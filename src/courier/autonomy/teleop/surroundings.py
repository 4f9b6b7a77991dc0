"""What the assistant has heard: where the robot is, what is round it, and what it could be heading for."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from courier.autonomy.stopping import walkers_at
from courier.autonomy.teleop.scene import Scene
from courier.autonomy.teleop.targets import Targets
from courier.core.geometry import Array, norms
from courier.core.messages import BaseCommand, Estimate, Health, Obstacles, People, Site
from courier.core.motion.delay import DelayEstimator, states_until_obeyed
from courier.core.motion.dynamics import Ramps
from courier.core.motion.footprint import packed
from courier.core.motion.history import CommandLog, Trail
from courier.core.profile import Profile
from courier.core.readings import Message, Odometry, Scan
from courier.core.visibility import PERSONS_RETURNS_M, View
from courier.world.model import Level, Place, World
from courier.world.shapes import outline_edges

STALE_S = 0.5
PEOPLE_REACH_M, HAZARD_REACH_M, HAZARD_SPACING_M = 6.0, 4.0, 0.2


class Surroundings:
    """It needs odometry and a scan. People and the map are used while they are fresh."""

    def __init__(self, world: World, profile: Profile, person_radius_m: float) -> None:
        self.trail, self.targets = Trail(), Targets(profile)
        self._profile, self._person_radius_m = profile, person_radius_m
        self._world = world
        self._learn_map(world.places, world.levels)
        self._sent, self._ramps = CommandLog(), Ramps.of(profile.limits)
        self._delay = DelayEstimator(self._ramps, profile.envelope.max_delay_s)
        self._scan: Scan | None = None
        self._surveyed: Scan | None = None
        self._estimate: Estimate | None = None
        self._obstacles: Obstacles | None = None
        self._people: People | None = None
        self._returns = self._fixed = self._hazards = np.empty((0, 2))

    def _learn_map(self, places: Sequence[Place], levels: Sequence[Level]) -> None:
        self._places = [[place for place in places if place.level == n] for n in range(len(levels))]
        self._spots = [np.array([place.xy for place in places]).reshape(-1, 2) for places in self._places]
        self._rims = [KDTree(outline_edges(level.hazards.shapes, HAZARD_SPACING_M)[:, 0]) for level in levels]

    def observe(self, message: Message) -> None:
        match message:
            case Odometry():
                self.trail.add(message)
                if self.trail.latest is message:
                    self._delay.update(message, self._sent)
            case BaseCommand():
                self._sent.add(message.stamp, message.twist)
            case Scan():
                self._scan = message
            case Obstacles():
                self._obstacles = message
            case Estimate():
                self._estimate = message
            case People():
                self._people = message
            case Site():
                levels = self._world.with_zones(message.keep_out).levels
                self._learn_map([Place(spot.name, spot.x, spot.y, spot.level) for spot in message.places], levels)

    def update(self, now: float) -> bool:
        """Work through the latest scan. False if the robot cannot see, or does not know how it moves."""
        scan, odometry = self._scan, self.trail.latest
        if not (scan and odometry and _is_fresh(scan, now) and _is_fresh(odometry, now)):
            return False
        if scan is self._surveyed:
            return True
        view, pose = View(scan, self._profile.lidar), self.trail.pose_at(scan.stamp)
        self._surveyed, self._returns, self._hazards = scan, pose.apply(view.points), np.empty((0, 2))
        people = self._people_at(scan.stamp)
        fixed = (norms(self._returns[:, None] - people[:, :2]) > self._person_radius_m + PERSONS_RETURNS_M).all(axis=1)
        marks = self._obstacles.unscanned if self._obstacles and _is_fresh(self._obstacles, now) else self._hazards
        self._fixed, self._returns = (
            np.concatenate((self._returns[fixed], marks)),
            np.concatenate((self._returns, marks)),
        )
        self.targets.see_gaps(view, view.points[fixed], pose)
        estimate = self._estimate
        if estimate and _is_fresh(estimate, now) and estimate.health is not Health.LOST:
            odom_from_map, level, rims = estimate.map_from_odom.inverse(), estimate.level, self._rims[estimate.level]
            self.targets.see_places(view, self._places[level], odom_from_map.apply(self._spots[level]), pose)
            self._hazards = odom_from_map.apply(rims.data[rims.query_ball_point(estimate.pose.xy, HAZARD_REACH_M)])
        self.targets.forget(scan.stamp, pose)
        return True

    def scene(self, now: float, speed_mps: float, horizon_s: float, with_hazards: bool) -> Scene:
        """All that the robot could reach within the horizon. Call it only after an `update` that succeeded."""
        profile, odometry = self._profile, self.trail.latest
        assert odometry
        delays_s = self._delay.delay_s, 0.0, profile.envelope.max_delay_s
        starts = np.array([states_until_obeyed(odometry, self._sent, now, each, self._ramps)[-1] for each in delays_s])

        def near(points: Array, reach_m: float) -> Array:
            return points[norms(points[:, :2] - starts[0, :2]) < reach_m]

        fastest = max(speed_mps, abs(odometry.twist.v))
        stopping_s = profile.envelope.max_delay_s + fastest / (2 * profile.envelope.braking_mps2)
        stopping_m = profile.body.turning_radius_m + 0.2 + fastest * stopping_s
        fixed = np.concatenate((self._fixed, self._hazards)) if with_hazards else self._fixed
        returns, fixed = near(self._returns, stopping_m), near(fixed, stopping_m + fastest * horizon_s)
        people = near(self._people_at(now), PEOPLE_REACH_M)
        return Scene(delays_s[0], starts[0], starts[1:], packed(returns), packed(fixed), people)

    def _people_at(self, time: float) -> Array:
        if not ((people := self._people) and _is_fresh(people, time)):
            return np.empty((0, 6))
        return walkers_at(people, time, self._person_radius_m)


def _is_fresh(message: Message, now: float) -> bool:
    return abs(now - message.stamp) <= STALE_S
