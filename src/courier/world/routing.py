"""Routes across a whole world: a roadmap for each level, the lifts between them, and the passages on the way."""

import heapq
import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from courier.core.errors import InputError
from courier.core.geometry import Array, arc_lengths, norms, points_along
from courier.core.messages import Leg, Site
from courier.core.profile import Profile
from courier.world.blockers import Blockers
from courier.world.model import Level, Place, World
from courier.world.network import VERGE_M
from courier.world.passages import Passage
from courier.world.roadmap import Roadmap, roadmap_of

RIDE_M = 40.0  # the drive that a ride in a lift is worth
TURN_OFF_M = 6.0  # a route leaves for a waiting spot within this of the passage
KERB_ROOM_M = 0.9
MAX_VIA = 1000


class Ride(NamedTuple):
    lift: Passage  # as it is drawn on the level where the robot gets in
    to_level: int


class Ways:
    def __init__(self, world: World, profile: Profile) -> None:
        self.world, self.profile = world, profile

    def roadmap(self, level: int) -> Roadmap:
        return roadmap_of(self.world.levels[level], self.profile)

    def with_site(self, site: Site) -> "Ways":
        """With the site's zones. If they change nothing, it is this very object."""
        return self._with_levels(self.world.with_zones(site.keep_out).levels)

    def for_robot_at(self, xy: Array, level: int) -> "Ways":
        """With a way out of any closed path that the robot is on. If that changes nothing, it is this very object."""
        levels = self.world.levels
        return self._with_levels((*levels[:level], levels[level].for_robot_at(xy), *levels[level + 1 :]))

    def _with_levels(self, levels: tuple[Level, ...]) -> "Ways":
        if all(new is old for new, old in zip(levels, self.world.levels, strict=True)):
            return self
        return Ways(replace(self.world, levels=levels), self.profile)

    def rides(self, start: Place, end: Place, shunned: Collection[str] = ()) -> list[Ride] | None:
        """The lifts to take between two places, by the way that looks shortest. None if there is no way."""
        order = itertools.count()
        queue: list[tuple[float, int, Place, list[Ride]]] = [(0.0, next(order), start, [])]
        seen = set()
        while queue:
            so_far_m, _, here, rides = heapq.heappop(queue)
            if here is end:
                return rides
            if here in seen:
                continue
            seen.add(here)
            roadmap = self.roadmap(here.level)
            if here.level == end.level and roadmap.connected(here.xy, end.xy):
                heapq.heappush(queue, (so_far_m + math.dist(end.xy, here.xy), next(order), end, rides))
            for lift in roadmap.level.lifts:
                if lift.name not in shunned and roadmap.connected(here.xy, lift.middle.xy):
                    arrival_m = so_far_m + math.dist(lift.middle.xy, here.xy) + RIDE_M
                    for car in self._landings(lift.name):
                        heapq.heappush(queue, (arrival_m, next(order), car, [*rides, Ride(lift, car.level)]))
        return None

    def _landings(self, lift: str) -> Iterator[Place]:
        return (self.car(lift, number) for number, level in enumerate(self.world.levels) if lift in level.passages)

    def car(self, lift: str, level: int) -> Place:
        """The middle of a lift's car."""
        return Place(lift, *self.world.levels[level].passages[lift].middle[:2], level)

    def legs(
        self, start: Place, end: Place, shunned: Collection[str] = (), via: Sequence[Place] = ()
    ) -> tuple[Leg, ...] | None:
        """The whole route between two places, if there is one. `shunned` names lifts not to take."""
        if (rides := self.rides(via[-1] if via else start, end, shunned)) is None:
            return None
        legs: list[Leg] = []
        for ride in (*rides, None):
            stops = [*(place.xy for place in (start, *via)), ride.lift.middle.xy if ride else end.xy]
            lines = [self.line(start.level, *pair) for pair in itertools.pairwise(stops)]
            if len(found := [line for line in lines if line is not None]) < len(lines):
                return None
            legs += self.split(np.concatenate((found[0], *(line[1:] for line in found[1:]))), start.level, ride)
            start, via = self.car(ride.lift.name, ride.to_level) if ride else start, ()
        return tuple(legs)

    def line(self, level: int, start: Array, end: Array) -> Array | None:
        return self.roadmap(level).towards(end).route_from(start)

    def split(
        self, line: Array, level: int, ride: Ride | None = None, through: Collection[str] = (), doubt_m: float = 0.0
    ) -> list[Leg]:
        """A line on one level as legs, each drive ending where the robot waits for the next passage.

        It runs straight on through the passages in `through`, and through one that it begins in.
        """
        legs, start, path, done_m = [], line[0], shapely.LineString(line), 0.0
        for at_m, passage in self.roadmap(level).level.passages_on(path):
            if passage.name in through or passage.holds(line[0]):
                continue
            behind, ahead = points_along(line, at_m + np.array((-0.05, 0.05)))
            forward = bool(passage.sill.inverse().rotate(ahead - behind)[0] > 0)
            spot = self._waiting_spot(level, passage, forward, doubt_m)
            near = np.linspace(max(done_m, at_m - passage.line.length / 2 - TURN_OFF_M), max(done_m, at_m))
            turn_off_m = near[norms(points_along(line, near) - spot).argmin()]
            inside = shapely.get_coordinates(passage.line)[:: 1 if forward else -1]
            inside = np.array((inside[0], passage.middle.xy)) if passage.kind == "lift" else inside
            legs.append(Leg(level, np.vstack((start, _between(line, done_m, turn_off_m), spot))))
            legs.append(Leg(level, np.vstack((spot, inside)), passage.kind, passage.name))
            start, done_m = inside[-1], max(at_m, path.project(shapely.Point(inside[-1])))
        if not (ride and legs and legs[-1].name == ride.lift.name):
            legs.append(Leg(level, np.vstack((start, _between(line, done_m, path.length), line[-1]))))
            if ride:
                legs.append(Leg(level, line[[-1, -1]], "lift", ride.lift.name))
        return legs

    def _waiting_spot(self, level: int, passage: Passage, forward: bool, doubt_m: float) -> Array:
        """The first that has room to any hazard, or else the one with the most."""
        roadmap, spots = self.roadmap(level), passage.waiting_spots(forward, doubt_m)
        if not len(usable := spots[roadmap.holds(spots, VERGE_M * bool(doubt_m))]):
            return spots[-1]
        room_m = np.full(len(usable), KERB_ROOM_M + doubt_m)
        if passage.kind == "crossing":
            (near, _), gaps_m = roadmap.level.hazards.index.query_nearest(shapely.points(usable), room_m[0], True)
            room_m[near] = gaps_m
        return usable[room_m.round(1).argmax()]

    def reachable(self, places: tuple[Place, ...]) -> list[bool]:
        """For each place, whether the robot can get there from the largest group of places on the ground floor."""
        roadmap = self.roadmap(0)
        groups = [None if p.level or roadmap.problem_at(p.xy) else roadmap.component_at(p.xy) for p in places]
        numbers = [group for group in groups if group is not None]
        largest = int(np.bincount(numbers).argmax()) if numbers else -1
        main = [place for place, group in zip(places, groups, strict=True) if group == largest]
        home, known = next(iter(main or places), None), set(main)
        return [
            place in known or bool(self.world.levels[1:] and home and self._can_reach(home, place)) for place in places
        ]

    def _can_reach(self, start: Place, end: Place) -> bool:
        return not self.roadmap(end.level).problem_at(end.xy) and self.rides(start, end) is not None

    def problem(self, start: Place, end: Place) -> str:
        """Why the robot cannot get to `end`, or nothing if it can."""
        if problem := self.roadmap(end.level).problem_at(end.xy):
            return problem
        if self.rides(start, end) is not None:
            return ""
        roadmap = self.roadmap(end.level)
        on_paths = start.level == end.level and roadmap.level.paths_only
        causes = Blockers(roadmap, start.xy).to(end.xy) if on_paths else []
        cut_off = "cut off from the paths" if start == end else f"cut off from '{start.name}'"
        return cut_off + (f" by {' and '.join(cause.title for cause in causes[:3])}" if causes else "")

    def check_via(self, start: Place, via: Sequence[Place], end: Place) -> None:
        if len(via) > MAX_VIA:
            raise InputError(f"There are {len(via)} places to pass, and the limit is {MAX_VIA}.")
        for place in via:
            if place.level != start.level:
                raise InputError(
                    f"'{place.name}' is on another floor. A place to pass is on the one that it sets off from."
                )
            if problem := self.problem(end, place):
                raise InputError(f"'{place.name}' cannot be passed: it is {problem}.")

    def checked_legs(self, start: Place, end: Place, via: Sequence[Place] = ()) -> tuple[Leg, ...]:
        """The route between two places that a user named, or an error that offers the nearest place that would do."""
        for place, other in ((start, end), (end, start)):
            if problem := self.problem(start, place):
                places = self.world.places
                usable = [p for p, ok in zip(places, self.reachable(places), strict=True) if ok and p != other]
                nearest = min(usable, key=lambda p: (p.level != place.level, norms(p.xy - place.xy)), default=None)
                hint = f" The nearest reachable place is '{nearest.name}'." if nearest else ""
                raise InputError(f"'{place.name}' is unreachable: it is {problem}.{hint}")
        self.check_via(start, via, end)
        legs = self.legs(start, end, via=via)
        assert legs  # the two are connected
        return legs


def _between(line: Array, from_m: float, to_m: float) -> Array:
    """The corners of a line that lie strictly between two distances along it."""
    along = arc_lengths(line)
    return line[(along > from_m + 1e-6) & (along < to_m - 1e-6)]
