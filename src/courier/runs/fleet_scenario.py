"""A scenario for a fleet: robots in their bays, and clutter and people on a tour of the places that they serve."""

import math
from dataclasses import replace
from itertools import cycle, islice, pairwise

from courier.core.geometry import Pose
from courier.runs.delivery_scenario import broken_in, site_ways
from courier.runs.run_config import RunConfig
from courier.sim.randomization import draw_conditions, stream
from courier.sim.scenario import Scenario, along_route
from courier.world.model import Place

MAX_TOUR_PLACES = 30


def fleet_scenario(config: RunConfig) -> Scenario:
    assert config.crew
    ways, seed = site_ways(config.world, config.profile), config.seed
    bays, served = ([Place("", *spot) for spot in spots] for spots in (config.crew.bays, config.crew.served))
    tour = _nearest_first(bays[0], served[:MAX_TOUR_PLACES])
    legs = [leg for start, end in pairwise(tour) for leg in ways.legs(start, end) or ()]
    conditions = draw_conditions(config.randomization, seed)
    scenario = along_route(ways, legs, config.profile, conditions, seed, (*bays, *served))
    headings = stream(seed, "headings").uniform(-math.pi, math.pi, len(bays)).tolist()
    starts = tuple(Pose(bay.x, bay.y, yaw) for bay, yaw in zip(bays, headings, strict=True))
    charges = tuple(islice(cycle(config.crew.charges), len(bays)))
    scenario = replace(scenario, starts=starts, broken=broken_in(ways.world, config), charges=charges)
    return scenario.with_script(config.scenario)


def _nearest_first(start: Place, places: list[Place]) -> list[Place]:
    """Floor by floor."""
    tour, left = [start], list(places)
    while left:
        tour.append(min(left, key=lambda place: (place.level, math.dist(place.xy, tour[-1].xy))))
        left.remove(tour[-1])
    return tour
