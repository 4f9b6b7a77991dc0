"""How long a drive takes in the graph model: the map's times, varied by chance and slowed by crowds."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from courier.autonomy.mission.trip import ADVISED_M
from courier.core.geometry import Array, norms
from courier.core.messages import Spot
from courier.fleet.travel import ASSIST_S, STOP_S, Travel

PACE_SPREAD = 0.05  # between whole drives
HOLD_UP_EVERY_S, HOLD_UP_S = 40.0, 3.0  # someone is in the way, on average. The map's times allow for that
LEASED = ("door", "lift", "narrow")


class Crowd(NamedTuple):
    """Where people throng, and how many times as long the way then takes."""

    is_at: Array  # for each node of the roadmaps
    slowdown: float


class Journey(NamedTuple):
    """A polyline, with the level and the seconds since setting off at each point."""

    points: Array
    levels: Array
    times: Array
    assists: tuple[float, ...] = ()  # when it gets each go-ahead

    def at(self, seconds: Array | float) -> Array:
        return np.stack([np.interp(seconds, self.times, axis) for axis in self.points.T], axis=-1)


def journey(
    travel: Travel,
    start: Spot,
    end: Spot,
    via: Sequence[tuple[float, float]],
    rng: np.random.Generator,
    crowd: Crowd | None = None,
) -> Journey:
    """As a real robot does, it takes the map's route to each point of `via`, and turns to the next when it is near."""
    nodes, here, pace = list[int](), start, rng.lognormal(0.0, PACE_SPREAD)
    for point in via:
        chain = travel.chain(here, Spot("", *point))
        is_near = (norms(travel.nodes[chain] - point) < ADVISED_M) & (travel.levels[chain] == 0)
        turn = int(np.append(is_near[:-1], True).argmax())
        nodes, here = nodes + chain[:turn], Spot("", *travel.nodes[chain[turn]].tolist())
    nodes += travel.chain(here, end)
    points = np.vstack(((start.x, start.y), travel.nodes[nodes], (end.x, end.y)))
    levels = np.array((start.level, *travel.levels[nodes], end.level))
    seconds = norms(np.diff(points, axis=0)) / travel.speed_mps
    if len(nodes) > 1:
        seconds[1:-1] = travel.seconds[nodes[:-1], nodes[1:]]
    if crowd:
        seconds[1:] *= np.where(crowd.is_at[nodes], crowd.slowdown, 1.0)
    hold_ups_s = rng.gamma(rng.poisson(seconds / HOLD_UP_EVERY_S), HOLD_UP_S)
    seconds = seconds * (1 - HOLD_UP_S / HOLD_UP_EVERY_S) * pace + hold_ups_s
    seconds[[0, -1]] += STOP_S / 2
    asks = np.flatnonzero([link in travel.blind_links for link in pairwise(nodes)]) + 1
    seconds[asks] += ASSIST_S * (rng.exponential(size=len(asks)) - 1) / 2  # the map's times have the mean
    is_there = norms(points[-1] - points[0]) < 0.3 and start.level == end.level
    times = np.append(0.0, seconds.cumsum() * (not is_there))
    return Journey(points, levels, times, tuple(times[asks].tolist()))


def passages_on(travel: Travel, way: Journey, kinds: Collection[str] = LEASED) -> dict[str, tuple[float, float]]:
    """When the journey enters and leaves each passage of these kinds."""
    links = shapely.linestrings(np.stack((way.points[:-1], way.points[1:]), axis=1))
    spans = dict[str, tuple[float, float]]()
    for number, level in enumerate(travel.world.levels):
        for passage in (passage for passage in level.passages.values() if passage.kind in kinds):
            if len(inside := np.flatnonzero(shapely.intersects(links, passage.area) & (way.levels[1:] == number))):
                times = *spans.get(passage.name, ()), way.times.item(inside[0]), way.times.item(inside[-1] + 1)
                spans[passage.name] = min(times), max(times)
    return spans
