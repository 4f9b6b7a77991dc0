"""Cars and bicycles on every street. They keep right, hold their speed, and give way to nobody.

On a quiet road they pull out round a robot that drives along its edge.
"""

import math
from bisect import bisect
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from courier.autonomy.schedule import Metronome
from courier.core.geometry import Array, Point, Pose, arc_lengths
from courier.sim.physics import VEHICLES, Physics
from courier.sim.randomization import stream
from courier.sim.rays import box
from courier.world.features import Feature
from courier.world.model import Level
from courier.world.passages import Passage
from courier.world.relief import Relief
from courier.world.streets import Street, streets, streets_near

SIGHT_M = 45.0  # a vehicle that is further from every robot is not worked out
SPEED_SHARES = (0.6, 1.1)  # of the street's top speed, which none exceeds: a fifth drive at it
OVER_THE_LIMIT = (1.0, 1.3)  # how fast that fifth drive where the speed is only a limit
CYCLING_MPS = 9.0  # there are no bicycles where traffic is faster
FORESEEN_S = 60.0
PASSING_M, PULLING_OUT_M = 1.1, 8.0  # from a vehicle's side to a robot's middle, and the run-up that it takes for that
HEADWAY_S = 2.5
FROM_KERB_M = 0.4  # to the side of the outermost vehicle
FLOOR_M = 0.05
SIZES = (0.8, 0.9, 1.0, 1.1)  # of a vehicle, to the usual one


class Model(NamedTuple):
    length_m: float
    width_m: float
    height_m: float
    boxes: tuple[tuple[float, ...], ...]  # as the camera sees it: the length, width, bottom and top of each

    def scaled(self, size: float) -> "Model":
        boxes = tuple((length * size, width * size, *heights) for length, width, *heights in self.boxes)
        return Model(self.length_m * size, self.width_m * size, self.height_m, boxes)


CAR = Model(4.2, 1.7, 1.45, ((4.2, 1.7, FLOOR_M, 0.85), (2.3, 1.5, 0.85, 1.45)))
BICYCLE = Model(1.8, 0.4, 1.7, ((1.8, 0.08, FLOOR_M, 0.8), (0.35, 0.4, 0.2, 1.7)))


class Vehicle(NamedTuple):
    model: Model
    set_off_at: float
    speed_mps: float


class Lane:
    """Its timetable depends on the seed alone, so it need be read only while a robot is near."""

    def __init__(
        self,
        points: Array,
        models: Sequence[Model],
        top_mps: float,
        per_s: float,
        rng: np.random.Generator,
        is_limit: bool = False,
    ) -> None:
        self._is_limit = is_limit
        self.points, self._models, self._top_mps, self._per_s, self._rng = points, models, top_mps, per_s, rng
        self.begins_at_junction = False  # then none sets off in a robot's sight: it would come out of thin air
        self._corners, self._along_m = points.tolist(), arc_lengths(points).tolist()
        self._drive_m = self._along_m[-1] - CAR.length_m
        self._on_the_way: deque[Vehicle] = deque()
        slowest_mps = SPEED_SHARES[0] * top_mps
        self._coming = deque([self._after(Vehicle(CAR, -self._drive_m / slowest_mps - 1 / per_s, top_mps))])

    def at(self, now: float, robots: Sequence[Point] = ()) -> Iterator[tuple[Vehicle, tuple[float, float, float]]]:
        """Each vehicle with its x, y and yaw. Time only goes forward."""
        while self._coming[-1].set_off_at <= now + FORESEEN_S:
            self._coming.append(self._after(self._coming[-1]))
        while self._coming[0].set_off_at <= now:
            is_watched = self.begins_at_junction and any(math.dist(xy, self.points[0]) < SIGHT_M for xy in robots)
            if not (is_watched and self._coming[0].set_off_at > now - 1):
                self._on_the_way.append(self._coming[0])
            self._coming.popleft()
        while self._on_the_way and self._arrives_at(self._on_the_way[0]) < now:
            self._on_the_way.popleft()
        for vehicle in self._on_the_way:
            middle_m = CAR.length_m / 2 + vehicle.speed_mps * (now - vehicle.set_off_at)
            axle_m = vehicle.model.length_m / 3
            (x0, y0), (x1, y1) = self._point(middle_m - axle_m), self._point(middle_m + axle_m)
            yield vehicle, ((x0 + x1) / 2, (y0 + y1) / 2, math.atan2(y1 - y0, x1 - x0))

    def next_at(self, along_m: float, half_length_m: float, now: float) -> float:
        """When a vehicle will next be on a stretch of the lane."""
        for vehicle in (*self._on_the_way, *self._coming):
            gone_m = vehicle.speed_mps * (now - vehicle.set_off_at)
            if gone_m < along_m + half_length_m:
                return now + max(0.0, along_m - half_length_m - CAR.length_m - gone_m) / vehicle.speed_mps
        return math.inf

    def _point(self, along_m: float) -> Point:
        after = bisect(self._along_m, along_m)
        (x0, y0), (x1, y1) = self._corners[after - 1 : after + 1]
        share = (along_m - self._along_m[after - 1]) / (self._along_m[after] - self._along_m[after - 1])
        return x0 + share * (x1 - x0), y0 + share * (y1 - y0)

    def _arrives_at(self, vehicle: Vehicle) -> float:
        return vehicle.set_off_at + self._drive_m / vehicle.speed_mps

    def _after(self, leader: Vehicle) -> Vehicle:
        """It goes no faster than keeps it behind its leader to the end."""
        rng = self._rng
        set_off_at = leader.set_off_at + max(HEADWAY_S, rng.exponential(1 / self._per_s))
        share = rng.uniform(*SPEED_SHARES)
        wanted_mps = self._top_mps * (rng.uniform(*OVER_THE_LIMIT) if self._is_limit and share > 1 else min(1.0, share))
        least_s = max(self._arrives_at(leader) + HEADWAY_S - set_off_at, self._drive_m / wanted_mps)
        model = self._models[int(rng.integers(len(self._models)))].scaled(SIZES[rng.integers(len(SIZES))])
        return Vehicle(model, set_off_at, self._drive_m / least_s)


def lanes(street: Street, per_minute: float, rng: np.random.Generator) -> list[Lane]:
    """Bicycles ride beside the cars where there is room. A street too narrow for two cars is one-way, as drawn."""
    room_m = street.width_m / 2 - FROM_KERB_M
    if room_m < CAR.width_m:
        tracks = [(0.0, (CAR, BICYCLE) if 2 * room_m >= CAR.width_m else (BICYCLE,))]
    elif room_m < CAR.width_m + BICYCLE.width_m:
        tracks = [(room_m - CAR.width_m / 2, (CAR, BICYCLE))]
    else:
        tracks = [((room_m - BICYCLE.width_m) / 2, (CAR,)), (room_m - BICYCLE.width_m / 2, (BICYCLE,))]
    if street.speed_mps > CYCLING_MPS and CAR in tracks[0][1]:
        tracks = [(tracks[0][0], (CAR,))]
    ways = (1, -1) if room_m >= CAR.width_m else (1,)
    lines = [(street.lane(-way * right_m), way, models) for way in ways for right_m, models in tracks]
    per_s = per_minute / 60 / len(lines)
    return [
        Lane(shapely.get_coordinates(line)[::way], models, street.speed_mps, per_s, own, street.is_limit)
        for (line, way, models), own in zip(lines, rng.spawn(len(lines)), strict=True)
        if per_s and line.length > 2 * CAR.length_m
    ]


class _Roadway(NamedTuple):
    street: Street
    lanes: list[Lane]
    spans: shapely.Geometry | None  # the ways over and under it


def _pulled_out(vehicle: Pose, model: Model, street: Street, robot: Array) -> Pose:
    """Toward the side of the road that the robot is not on."""
    to_vehicle, middle = vehicle.inverse(), street.line.interpolate(street.line.project(shapely.Point(robot)))
    (ahead_m, left_m), (_, middle_m) = to_vehicle.apply(np.array((robot, middle.coords[0])))
    away = 1.0 if left_m < middle_m else -1.0
    share = np.clip(1 - (abs(ahead_m) - model.length_m / 2 - 1.0) / PULLING_OUT_M, 0, 1)
    return vehicle.compose(Pose(0.0, away * share * max(0.0, model.width_m / 2 + PASSING_M + away * left_m)))


class Traffic:
    """The vehicles near the robots. Like people, they show to the lidar and the camera and exert no force."""

    def __init__(self, physics: Physics, level: Level, relief: Relief, per_minute: float, seed: int) -> None:
        self._relief = relief
        self._physics, self._paint = physics, stream(seed, "paint")
        self._level, self._per_minute, self._seed = level, per_minute, seed
        self._streets = streets(level) if per_minute else []
        self._index = shapely.STRtree([street.line for street in self._streets])
        self._roadways: dict[int, _Roadway] = {}  # made when a robot first comes near
        self._near: list[_Roadway] = []
        self._looks_round = Metronome(1.0)
        self._poses: dict[Vehicle, tuple[float, float, float]] = {}
        self._bodies: dict[Vehicle, int] = {}
        self._shapes: dict[Model, tuple[int, int]] = {}

    @property
    def rows(self) -> Array:
        """x, y, yaw, length and width."""
        return np.array([(*pose, *vehicle.model[:2]) for vehicle, pose in self._poses.items()]).reshape(-1, 5)

    @property
    def boxes(self) -> list[Array]:
        grounds_m = self._relief.heights(self.rows[:, :2]).tolist() if self._poses else []
        return [
            box(Pose(*pose), (model.length_m / 2, model.width_m / 2), (z + FLOOR_M, z + model.height_m), speed_mps)
            for ((model, _, speed_mps), pose), z in zip(self._poses.items(), grounds_m, strict=True)
        ]

    def move(self, now: float, robots: Sequence[Point]) -> None:
        """`robots` has the position of each."""
        if self._streets and self._looks_round.due(now):
            found = self._index.query(shapely.multipoints(robots), "dwithin", SIGHT_M)
            self._near = [self._roadway(number) for number in sorted(found)]
        self._poses = {}
        for roadway in self._near:
            for vehicle, pose in (found for lane in roadway.lanes for found in lane.at(now, robots)):
                gap_m, nearest = min((math.dist(pose[:2], xy), xy) for xy in robots)
                if gap_m > SIGHT_M or (roadway.spans and shapely.intersects_xy(roadway.spans, *nearest)):
                    continue  # a bridge may be level with the land, so nothing drives under a robot that is on one
                if roadway.street.is_shared and gap_m < PULLING_OUT_M + CAR.length_m and not self._is_crossing(nearest):
                    pose = _pulled_out(Pose(*pose), vehicle.model, roadway.street, np.array(nearest))
                self._poses[vehicle] = pose

    def arrivals(self, crossing: Passage, now: float) -> Iterator[tuple[Point, float]]:
        """For each lane that a crossing goes over: where, and when the next vehicle will be there."""
        for lane in (lane for roadway in self._near for lane in roadway.lanes):
            if (line := shapely.LineString(lane.points)).dwithin(crossing.line, CAR.width_m / 2):
                spot = shapely.get_point(shapely.shortest_line(line, crossing.line), 0)
                yield (spot.x, spot.y), lane.next_at(line.project(spot), crossing.width_m / 2, now)

    def _is_crossing(self, xy: Point) -> bool:
        return any(passage.holds(np.array(xy)) for passage in self._level.passages_near(np.array(xy), 0.0))

    def _roadway(self, number: int) -> _Roadway:
        if number not in self._roadways:
            street = self._streets[number]
            own = lanes(street, self._per_minute, stream(self._seed, f"traffic {number}"))
            for lane in own:
                start = shapely.Point(lane.points[0])
                others = (other for other in streets_near(self._level, start, SIGHT_M) if other is not street)
                lane.begins_at_junction = any(o.line.dwithin(start, o.width_m / 2 + FROM_KERB_M) for o in others)
            spans = self._level.roads.spans_over(Feature("street", street.line, street.width_m, layer=street.layer))
            self._roadways[number] = _Roadway(street, own, shapely.union_all(spans).buffer(1.0, 2) if spans else None)
        return self._roadways[number]

    def place_all(self) -> None:
        """Bring every body up to date. That is only worth its time when something is about to look."""
        for vehicle in self._bodies.keys() - self._poses.keys():
            self._physics.removeBody(self._bodies.pop(vehicle))
        for vehicle in self._poses:
            self._body(vehicle)

    def place_near(self, xy: Point, within_m: float) -> list[int]:
        """Bring the bodies round a point up to date, and return them."""
        return [
            self._body(vehicle)
            for vehicle, pose in self._poses.items()
            if math.dist(xy, pose[:2]) < within_m + vehicle.model.length_m / 2
        ]

    def _body(self, vehicle: Vehicle) -> int:
        physics, (x, y, yaw) = self._physics, self._poses[vehicle]
        if vehicle not in self._bodies:
            body = self._bodies[vehicle] = physics.add_static(*self._shape(vehicle.model), VEHICLES)
            physics.changeVisualShape(body, -1, rgbaColor=(*self._paint.uniform(0.1, 0.9, 3), 1))
        heading = 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)
        physics.resetBasePositionAndOrientation(
            self._bodies[vehicle], (x, y, *self._relief.heights(np.array([(x, y)]))), heading
        )
        return self._bodies[vehicle]

    def _shape(self, model: Model) -> tuple[int, int]:
        """For collisions, and for the camera."""
        physics = self._physics
        if model not in self._shapes:
            size, centre = _box(model.length_m, model.width_m, FLOOR_M, model.height_m)
            sizes, centres = map(list, zip(*(_box(*part) for part in model.boxes), strict=True))  # tuples crash it
            self._shapes[model] = (
                physics.createCollisionShape(physics.GEOM_BOX, halfExtents=size, collisionFramePosition=centre),
                physics.createVisualShapeArray(
                    [physics.GEOM_BOX] * len(sizes), halfExtents=sizes, visualFramePositions=centres
                ),
            )
        return self._shapes[model]


def _box(length_m: float, width_m: float, bottom_m: float, top_m: float) -> tuple[list[float], list[float]]:
    """Its half extents and its centre."""
    return [length_m / 2, width_m / 2, (top_m - bottom_m) / 2], [0.0, 0.0, (top_m + bottom_m) / 2]
