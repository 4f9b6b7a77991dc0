"""A scenario between two places, made from a config."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np
import shapely

from courier.core.errors import InputError, suggestion
from courier.core.geometry import Array
from courier.core.messages import Leg
from courier.core.profile import Profile
from courier.runs.run_config import RunConfig
from courier.sim.randomization import draw_conditions, stream
from courier.sim.scenario import Scenario, along_route, polyline
from courier.world.formats.load import load_world
from courier.world.model import Place, World
from courier.world.places import find_place
from courier.world.routing import Ways

SHORTEST_ROUTE_M = 50.0  # of those that the seed chooses, where the world allows
CANDIDATES = 30


@dataclass(frozen=True)
class DeliveryScenario:
    scenario: Scenario
    ways: Ways
    start: Place
    end: Place
    legs: tuple[Leg, ...]
    via: tuple[Place, ...] = ()

    @property
    def route(self) -> Array:
        return polyline(self.legs)

    @cached_property
    def length_m(self) -> float:
        return _length_m(self.legs)


def _length_m(legs: tuple[Leg, ...]) -> float:
    """Without the zigzag that the roadmap's nodes add."""
    return shapely.LineString(polyline(legs)).simplify(1.0).length


@lru_cache(maxsize=1)
def site_ways(source: str, profile: Profile) -> Ways:
    return Ways(load_world(source), profile)


def make_delivery(config: RunConfig) -> DeliveryScenario:
    return delivery_on(site_ways(config.world, config.profile), config)


def delivery_on(ways: Ways, config: RunConfig) -> DeliveryScenario:
    start, end, legs = choose_route(ways, config)
    scenario = along_route(ways, legs, config.profile, draw_conditions(config.randomization, config.seed), config.seed)
    scenario = replace(scenario, broken=broken_in(ways.world, config), charges=(config.charge,))
    return DeliveryScenario(scenario.with_script(config.scenario), ways, start, end, legs, via_of(ways.world, config))


def via_of(world: World, config: RunConfig) -> tuple[Place, ...]:
    return tuple(find_place(world, name) for name in config.via)


def broken_in(world: World, config: RunConfig) -> tuple[str, ...]:
    return tuple(name for typed in config.broken for name in _doors_and_lifts(world, typed))


def _doors_and_lifts(world: World, typed: str) -> set[str]:
    """The one with this name, or all of this kind."""
    known = [p for level in world.levels for p in level.passages.values() if p.kind in ("door", "lift")]
    if not (names := {p.name for p in known if typed.strip().casefold() in (p.kind, p.name.casefold())}):
        raise InputError(
            f"There is no door or lift '{typed}' in {world.name}.{suggestion(typed, {p.name for p in known})}"
        )
    return names


def choose_route(ways: Ways, config: RunConfig) -> tuple[Place, Place, tuple[Leg, ...]]:
    """The places that the config names, and seeded ones on the ground floor for any that it does not."""
    world, ground = ways.world, tuple(place for place in ways.world.places if place.level == 0)
    is_open = config.start is None or config.end is None
    reachable = list(compress(ground, ways.reachable(ground))) if is_open else []
    starts, ends = (reachable if name is None else [find_place(world, name)] for name in (config.start, config.end))
    first, last = (np.array([(p.x, p.y, p.level) for p in places]).reshape(-1, 3) for places in (starts, ends))
    pairs = np.argwhere((first[:, None] != last).any(axis=2) | bool(config.via and not is_open))  # a round trip
    if not len(pairs) and config.start and config.end:
        raise InputError(f"The pickup and the drop-off are the same place, '{starts[0].name}'.")
    if not len(pairs):
        raise InputError(f"{world.name} has fewer than two reachable places. Give --from and --to as x,y.")
    tried = []
    for choice in stream(config.seed, "places").permutation(len(pairs))[:CANDIDATES]:
        start, end = starts[pairs[choice, 0]], ends[pairs[choice, 1]]
        tried.append((start, end, ways.checked_legs(start, end, via_of(world, config))))
        if _length_m(tried[-1][2]) >= SHORTEST_ROUTE_M:
            return tried[-1]
    return max(tried, key=lambda candidate: _length_m(candidate[2]))
