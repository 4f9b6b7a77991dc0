"""People who walk between places, by way of the robot's route."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import shapely

from courier.autonomy.schedule import Metronome
from courier.core.geometry import Array, norms, resample
from courier.sim.crowd import DECISION_S, TOUCH_M, Crowd, Mover, Orca, heading_for
from courier.sim.gait import Physique
from courier.sim.population import draw_population
from courier.sim.randomization import Conditions, stream
from courier.world.roadmap import Roadmap

ROAMING_M = 25.0  # beyond this from the route a person turns back, so that a large campus does not dilute the crowd
WAYPOINT_M, LOOKAHEAD_M, LANE_M = 0.5, 1.5, 0.9
PATIENCE_S = 3.0
START_GAP_M = 3.0
SHORTEST_WALK_M = 4.0
WALK_S, STAND_S = 60.0, (2.0, 12.0)  # the mean time between halts, and a halt
TURNS_ROUND = 0.3  # the share of halts after which someone goes elsewhere
COMPANY_M, PARTED_M = 0.75, 3.0  # companions walk this far apart, and give up if they are left this far behind
CATCHING_UP_S = 1.0
AGILITY_MPS2 = 4.0  # a walker stops within one step
STARTLED_S = 3.0  # someone who has bumped into a robot minds it for this long


class Pedestrians(Crowd):
    """Each walks from a place to a point on the route, perhaps along it for a while, and on to another place."""

    def __init__(
        self, roadmap: Roadmap, walls: shapely.STRtree, places: Array, route: Array, conditions: Conditions, seed: int
    ) -> None:
        self._rng = rng = stream(seed, "pedestrians")
        self._roadmap = roadmap
        self._haunt = shapely.LineString(route).buffer(ROAMING_M)
        shapely.prepare(self._haunt)
        count = round(conditions.people)
        if conditions.ground_per_person_m2 and not roadmap.level.paths_only:  # there they also walk on the lawns
            count = min(count, int((roadmap.open_ground & self._haunt).area / conditions.ground_per_person_m2))
            if norms(np.ptp(np.vstack((places, route)), axis=0)) < 2 * SHORTEST_WALK_M:
                places = np.vstack((places, self._corners(route[0])))
        self._targets = np.concatenate((places, resample(route, 8.0)))
        self._is_place = np.arange(len(self._targets)) < len(places)
        self._signposts = cache(lambda target: roadmap.towards(self._targets[target]))
        self._people = people = draw_population(count, conditions, rng)
        self._lanes = rng.uniform(-LANE_M, LANE_M, count)
        near_walls = walls.geometries[walls.query(self._haunt.buffer(5.0), "intersects")]
        self._orca = Orca(1.2 * people.speeds_mps, people.radii_m, near_walls)
        self._standing_until, self._startled_until = np.zeros(count), np.zeros(count)
        self._decisions = Metronome(DECISION_S)
        self._now = 0.0
        self._held_up_s = np.zeros(count)
        self._bound_for = rng.integers(len(places), len(self._targets), count)
        self._positions, self._velocities = self._targets[self._bound_for], np.zeros((count, 2))
        self._walks = [np.empty((0, 2))] * count
        for person in range(count):
            self._start_somewhere(person, robot_at=route[0])

    def physique(self, person: int, rng: np.random.Generator) -> Physique:
        return self._people.physiques[person]

    def _corners(self, start: Array) -> Array:
        """Of the ground round `start`. Where the places are close together, people would only pace the route."""
        nodes = self._roadmap.nodes[self._roadmap.components == self._roadmap.component_at(start)]
        nodes = np.vstack((start, nodes[shapely.contains_xy(self._haunt, *nodes.T)]))
        return nodes[(nodes @ np.array(((1, 1, -1, -1), (1, -1, 1, -1)))).argmax(axis=0)]

    def _start_somewhere(self, person: int, robot_at: Array) -> None:
        for attempt in range(50):
            self._set_off(person)
            walk, leader = self._walks[person], self._people.leaders[person]
            follows = leader != person and attempt == 0 and len(self._walks[leader]) > 2
            self._walks[person] = self._walks[leader][2:] if follows else walk[self._rng.integers(len(walk)) :]
            spot = self._positions[person] = self._walks[person][0]
            if norms(spot - robot_at) > START_GAP_M and (norms(self._positions[:person] - spot) > 0.6).all():
                return

    def _set_off(self, person: int) -> None:
        """Choose the next target, nearer ones more often, and the way there."""
        position, rng = self._positions[person], self._rng
        to_a_place = not self._is_place[self._bound_for[person]] and rng.random() < 0.5
        distances = norms(self._targets - position)
        odds = (self._is_place == to_a_place) * (distances > SHORTEST_WALK_M) / (20.0 + distances) ** 2 + 1e-12
        target = self._bound_for[person] = rng.choice(len(odds), p=odds / odds.sum())
        way = self._signposts(target).route_from(position)
        walk = resample(np.array((position, self._targets[target])) if way is None else way, WAYPOINT_M)
        onward = np.gradient(walk, axis=0)
        in_lane = walk + self._lanes[person] * onward[:, ::-1] * (-1, 1) / (norms(onward)[:, None] + 1e-9)
        walk = np.where(self._roadmap.holds(in_lane)[:, None], in_lane, walk)
        inside = np.flatnonzero(shapely.contains_xy(self._haunt, *walk.T))
        self._walks[person] = walk[: inside[-1] + 1] if len(inside) else walk
        self._held_up_s[person] = 0.0

    def at(self, now: float, robots: Sequence[Mover]) -> tuple[Array, Array]:
        self._positions = self._positions + self._velocities * (now - self._now)
        self._now = now
        for robot in robots:
            self._keep_out_of(robot)
        if len(self._walks) and self._decisions.due(now):
            self._decide(robots)
        return np.arange(len(self._positions)), self._positions

    def _keep_out_of(self, robot: Mover) -> None:
        """A body does not pass through a robot. It stays just in touch, which the physics counts as a contact."""
        radii_m = self._people.radii_m
        for person in np.flatnonzero(norms(self._positions - robot.position) < robot.radius_m + radii_m).tolist():
            away = robot.away(self._positions[person])
            if 0 < (gap_m := norms(away)) < radii_m[person] - TOUCH_M:
                self._positions[person] += away * ((radii_m[person] - TOUCH_M) / gap_m - 1)
                self._startled_until[person] = self._now + STARTLED_S

    def _decide(self, robots: Sequence[Mover]) -> None:
        wanted = self._wishes()
        wanted = self._velocities + 0.35 * (wanted - self._velocities)  # nobody turns on the spot at full stride
        wanted += self._rng.normal(0, 0.02, wanted.shape) * (norms(wanted) > 0.1)[:, None]  # or two may meet head-on
        state = self._positions, self._velocities, wanted
        chosen = self._orca.velocities(*state, robots)
        gaps_m = np.min(
            [np.full(len(chosen), 1e3), *(norms(self._positions - r.position) - r.radius_m for r in robots)], 0
        )
        unaware = (gaps_m - self._people.radii_m > self._people.notice_m) & (self._startled_until <= self._now)
        if (unaware & (gaps_m < Orca.SIGHT_M)).any():
            chosen[unaware] = self._orca.velocities(*state)[unaware]
        change = chosen - self._velocities
        self._velocities += change * np.minimum(1.0, AGILITY_MPS2 * DECISION_S / (norms(change) + 1e-9))[:, None]

    def _wishes(self) -> Array:
        """The velocity that each would like: along their way, none in a halt, or beside their group's leader."""
        rng, leaders, now = self._rng, self._people.leaders, self._now
        for person in np.flatnonzero(rng.random(len(leaders)) < DECISION_S / WALK_S).tolist():
            self._standing_until[person] = now + rng.uniform(*STAND_S)
            if rng.random() < TURNS_ROUND:
                self._set_off(person)
        walking = self._standing_until <= now
        self._held_up_s = (self._held_up_s + DECISION_S) * (norms(self._velocities) < 0.3) * walking
        together = (leaders != np.arange(len(leaders))) & (norms(self._positions[leaders] - self._positions) < PARTED_M)
        reached = norms(self._waypoints() - self._positions) < LOOKAHEAD_M
        for person in np.flatnonzero((reached | (self._held_up_s > PATIENCE_S)) & ~together).tolist():
            if reached[person] and len(self._walks[person]) > 1:
                self._walks[person] = self._walks[person][1:]
            else:
                self._set_off(person)
        wanted = heading_for(self._waypoints(), self._positions, self._people.speeds_mps) * walking[:, None]
        for person in np.flatnonzero(together).tolist():
            leader = leaders[person]
            onward = self._walks[leader][0] - self._positions[leader]
            side = onward[::-1] * (-1, 1) * (-1) ** (person - leader) * COMPANY_M / (norms(onward) + 1e-9)
            lag = self._positions[leader] + side - self._positions[person]
            wanted[person] = wanted[leader] + lag / CATCHING_UP_S * (norms(lag) > 0.2)
            self._walks[person], self._bound_for[person] = self._walks[leader], self._bound_for[leader]
        return wanted

    def _waypoints(self) -> Array:
        return np.array([walk[0] for walk in self._walks])
