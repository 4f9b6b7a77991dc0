"""Seeded tasks for an operator: tight spots, a crowd, and two that tempt the assistance to guess wrong."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from courier.core.geometry import Array, Pose
from courier.runs.run_config import RunConfig
from courier.sim.pedestrians import Pedestrians
from courier.sim.randomization import draw_conditions, stream
from courier.sim.scenario import Scenario
from courier.sim.site import displaced_levels
from courier.world.features import Feature
from courier.world.model import Level, Place, World
from courier.world.roadmap import roadmap_of
from courier.world.shapes import Bounds

Rng = np.random.Generator
Point = tuple[float, float]

WALL_M = 0.2
SPARE_M = (0.2, 0.4)  # how much wider than the robot a door or a pinch is: 0.75 to 0.95 m for the default one
LINE_UP_M, CLEAR_OF_M = 1.1, 0.6  # an operator means to be on a door's axis from this far before it to this far beyond
CROWD = 8


class Layout(NamedTuple):
    bounds: Bounds
    solids: Sequence[Feature]
    places: Sequence[Point]
    way: Sequence[Point]  # that the operator has in mind, from the start to the goal
    first_way: Sequence[Point] = ()  # that they follow until they change their mind, at its end
    arrival_m: float = 0.5
    people: int = 0


@dataclass(frozen=True)
class Task:
    """The ways are as in `Layout`. The robot is told of neither."""

    scenario: Scenario
    way: Array
    first_way: Array
    arrival_m: float


def make_task(name: str, config: RunConfig, seed: int) -> Task:
    """The doors keep their true width, so it is the map that has each wall out of place."""
    rng, profile = stream(seed, "task"), config.profile
    layout = TASKS[name](rng, profile.body.width_m)
    crowding = {"people": float(layout.people), "ground_per_person_m2": 0.0}
    conditions = draw_conditions(config.randomization, seed).model_copy(update=crowding)
    solids = (*layout.solids, *_walls(shapely.box(*layout.bounds).exterior.coords))
    true_level = Level(shapely.box(*layout.bounds).buffer(1.0).bounds, solids)
    level = displaced_levels(World("", (true_level,)), conditions, seed)[0]
    places = tuple(Place(f"Place {number}", *xy) for number, xy in enumerate(layout.places, 1))
    roadmap = roadmap_of(level, profile)
    way, first_way = np.array(layout.way), np.array(layout.first_way).reshape(-1, 2)
    dx, dy = np.diff((first_way if len(first_way) else way)[:2], axis=0)[0]
    start = Pose.at(way[0], math.atan2(dy, dx) + rng.uniform(-0.3, 0.3))

    def crowd() -> Pedestrians:
        walls = shapely.STRtree([solid.shape for solid in solids])
        return Pedestrians(roadmap, walls, np.array(layout.places), way, conditions, seed)

    world = World(name, (level,), places)
    scenario = Scenario(world, profile, conditions, seed, (start,), solids, crowd if layout.people else None)
    return Task(scenario, way, first_way, layout.arrival_m)


def _doorways(rng: Rng, width_m: float) -> Layout:
    """Through two walls in turn, each with a second door that is not meant."""
    first = rng.uniform(-1.2, 1.2)
    second = first + rng.uniform(-1.2, 1.2)
    solids = []
    for x, door in ((2.8, first), (6.0, second)):
        solids += _wall_with_doors(rng, width_m, x, (door, door - np.sign(door) * rng.uniform(1.5, 2.2)))
    goal = (7.8, second + rng.uniform(-0.5, 0.5))
    way = [(0.0, first + rng.uniform(-1.2, 1.2)), *_through(2.8, first), *_through(6.0, second), goal]
    return Layout((-1.5, -4.0, 9.5, 4.0), solids, (goal, (7.8, goal[1] - np.sign(goal[1]) * 2.5), (4.4, 3.0)), way)


def _corridor(rng: Rng, width_m: float) -> Layout:
    """Round a right-angled bend, with a cabinet against one wall before it and another after it."""
    half, side, bend = (width_m + rng.uniform(0.7, 1.0)) / 2, rng.choice((-1, 1)), 4.5
    middle = shapely.LineString([(-1.5, 0.0), (bend, 0.0), (bend, side * 5.5)])
    solids = []
    for offset in (half + WALL_M / 2, -half - WALL_M / 2):
        solids += _walls(middle.offset_curve(offset, join_style="mitre").coords)
    way: list[Point] = [(0.0, 0.0)]
    for spot in (Pose(rng.uniform(1.9, 2.3)), Pose(bend, side * rng.uniform(2.3, 2.7), side * math.pi / 2)):
        depth, wall = 2 * half - width_m - rng.uniform(*SPARE_M), rng.choice((-1, 1))
        outline = np.array(((-0.2, half), (0.2, half), (0.2, half - depth), (-0.2, half - depth))) * (1, wall)
        solids.append(Feature("bench", shapely.Polygon(spot.apply(outline)), name="cabinet"))
        way += spot.apply(np.array(((-LINE_UP_M, -wall * depth / 2), (CLEAR_OF_M, -wall * depth / 2)))).tolist()
    way[3:3] = [(bend - 0.5, 0.0), (bend, side * 0.5)]
    goal = (bend, side * 4.2)
    return Layout((-1.5, min(-2.0, side * 5.5), 6.5, max(2.0, side * 5.5)), solids, (goal, (-0.5, 0.0)), [*way, goal])


def _crowd(rng: Rng, width_m: float) -> Layout:
    """Across a hall where people walk between its sides by way of the robot's route."""
    goal = (8.0, rng.uniform(-1.0, 1.0))
    sides = [(x, y) for x in (-1.0, 2.5, 5.5, 9.0) for y in (-5.0, 5.0)]
    return Layout((-3.0, -6.0, 11.0, 6.0), (), (goal, *sides), [(0.0, 0.0), goal], people=CROWD)


def _unlisted(rng: Rng, width_m: float) -> Layout:
    """To a bare spot by the wall, with a door just to one side of it and a named place just to the other."""
    side, goal = rng.choice((-1, 1)), (6.0, rng.uniform(-1.0, 1.0))
    solids = _wall_with_doors(rng, width_m, 7.0, (goal[1] + side * rng.uniform(0.8, 1.4),))
    place = (rng.uniform(4.5, 6.0), goal[1] - side * rng.uniform(0.8, 1.4))
    return Layout((-1.5, -4.0, 9.5, 4.0), solids, (place,), [(0.0, rng.uniform(-1.5, 1.5)), goal], arrival_m=0.25)


def _changed(rng: Rng, width_m: float) -> Layout:
    """Toward one door until it is near, and then through the other."""
    first = rng.choice((-1, 1)) * rng.uniform(0.8, 1.2)
    second = first - np.sign(first) * rng.uniform(1.5, 2.2)
    first_way = [(0.0, first + rng.uniform(-1.0, 1.0)), (5.0 - rng.uniform(1.3, 2.2), first)]
    way = [*first_way, *_through(5.0, second), (6.8, second)]
    solids = _wall_with_doors(rng, width_m, 5.0, (first, second))
    return Layout((-1.5, -4.0, 8.5, 4.0), solids, ((6.8, first), (6.8, second)), way, first_way)


def _through(x: float, door: float) -> list[Point]:
    return [(x - LINE_UP_M, door), (x + CLEAR_OF_M, door)]


def _wall_with_doors(rng: Rng, width_m: float, x: float, doors: Sequence[float]) -> list[Feature]:
    halves = (width_m + rng.uniform(*SPARE_M, len(doors))) / 2
    jambs = [door + side * half for door, half in zip(sorted(doors), halves, strict=True) for side in (-1, 1)]
    return [wall for piece in np.reshape((-4.0, *jambs, 4.0), (-1, 2)) for wall in _walls([(x, y) for y in piece])]


def _walls(corners: Sequence[Point]) -> list[Feature]:
    return [Feature("wall", shapely.LineString(corners[i : i + 2]), WALL_M) for i in range(len(corners) - 1)]


TASKS: dict[str, Callable[[Rng, float], Layout]] = {
    "doorways": _doorways,
    "corridor": _corridor,
    "crowd": _crowd,
    "unlisted": _unlisted,
    "changed": _changed,
}
