"""A scenario between two places, made from a recipe."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import shapely

from courier.errors import InputError
from courier.geometry import Array
from courier.recipe import Recipe
from courier.sim.randomization import draw_conditions, stream
from courier.sim.scenario import Scenario, along_route
from courier.world.load import load_world
from courier.world.model import Place, World
from courier.world.places import find_place
from courier.world.roadmap import Roadmap, checked_route

SHORTEST_ROUTE_M = 50.0  # of those that the seed chooses, where the world allows
CANDIDATES = 30


@dataclass(frozen=True)
class Errand:
    scenario: Scenario
    roadmap: Roadmap
    start: Place
    end: Place
    route: Array

    @cached_property
    def length_m(self) -> float:
        return _length_m(self.route)


def _length_m(route: Array) -> float:
    """Without the zigzag that the roadmap's nodes add."""
    return shapely.LineString(route).simplify(1.0).length


@lru_cache(maxsize=1)
def _site(source: str, radius_m: float) -> tuple[World, Roadmap]:
    world = load_world(source)
    return world, Roadmap(world.levels[0], radius_m)


def make_errand(recipe: Recipe) -> Errand:
    world, roadmap = _site(recipe.world, recipe.profile.passing_radius_m)
    start, end, route = _choose_route(world, roadmap, recipe)
    conditions = draw_conditions(recipe.randomization, recipe.seed)
    return Errand(
        along_route(world, roadmap, route, recipe.profile, conditions, recipe.seed), roadmap, start, end, route
    )


def _choose_route(world: World, roadmap: Roadmap, recipe: Recipe) -> tuple[Place, Place, Array]:
    """The places that the recipe names, and seeded ones for any that it does not."""
    reachable = [place for place, ok in zip(world.places, roadmap.reachable(world.places), strict=True) if ok]
    starts, ends = (reachable if name is None else [find_place(world, name)] for name in (recipe.start, recipe.end))
    pairs = [(start, end) for start in starts for end in ends if (start.x, start.y) != (end.x, end.y)]
    if not pairs and recipe.start and recipe.end:
        raise InputError(f"The pickup and the drop-off are the same place, '{starts[0].name}'.")
    if not pairs:
        raise InputError(f"{world.name} has fewer than two reachable places. Give --from and --to as x,y.")
    tried = []
    for choice in stream(recipe.seed, "places").permutation(len(pairs))[:CANDIDATES]:
        start, end = pairs[choice]
        tried.append((start, end, checked_route(world, roadmap, start, end)))
        if _length_m(tried[-1][2]) >= SHORTEST_ROUTE_M:
            return tried[-1]
    return max(tried, key=lambda candidate: _length_m(candidate[2]))
