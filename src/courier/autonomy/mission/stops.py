"""A job is a list of stops. Each is a drive, and then something to do there."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from courier.core.body import Body
from courier.core.energy import RESERVE, charge_for
from courier.core.geometry import norms
from courier.core.messages import Phase
from courier.core.tasks import Action
from courier.world.model import Place, World

DETOUR, SLOW_MPS = 2.0, 0.7  # a route against the straight line, and the pace on it: both on the safe side

# The phase on the way, and the one on arrival.
PHASES = {
    Action.PICKUP: (Phase.TO_PICKUP, Phase.LOADING),
    Action.DROPOFF: (Phase.TO_DROPOFF, Phase.AWAITING_CODE),
    Action.RETURN: (Phase.RETURNING, Phase.UNLOADING),
    Action.CHARGE: (Phase.TO_CHARGER, Phase.CHARGING),
    Action.PARK: (Phase.TO_GOAL, Phase.DONE),
}


@dataclass(frozen=True)
class Stop:
    action: Action
    place: Place | None  # None: where the robot stands
    order: str = ""
    code: str = field(default="", repr=False)
    charge: float = 1.0
    via: tuple[tuple[float, float], ...] = ()  # on the floor that it sets off from
    yaw: float = math.nan
    is_via_advice: bool = False  # then it need only come near, and drops them at the first trouble
    open_s: float = 0.0  # with 0, as the settings say


@dataclass
class Job:
    id: int
    stops: list[Stop]  # those that are left
    is_own_delivery: bool = False  # and no task from a dispatcher
    battery_unchecked: bool = False
    failures: list[str] = field(default_factory=list)  # the job's, and then that of the return trip
    returned: bool = False
    places: tuple[str, ...] = ()  # as ordered
    taken_over_s: float = 0.0


def with_charging(
    stops: Sequence[Stop], here: Place, charge: float, world: World, body: Body, wait_s: float
) -> list[Stop] | None:
    """A delivery's stops, after one at a charger if it could strand the robot. None if the battery cannot do it.

    It allows for the worst: that nobody comes within `wait_s`, and the parcel must go back.
    """
    pickup, dropoff = (stop.place or here for stop in stops)
    via = [Place("", x, y) for x, y in stops[-1].via]
    if not (chargers := world.chargers):
        return None if charge < _charge_along((here, pickup, *via, dropoff), world, body) else list(stops)

    def nearest(place: Place) -> Place:
        return min(chargers, key=lambda charger: float(norms(charger.xy - place.xy)))

    def needed(start: Place) -> float:
        return _charge_along((start, pickup, *via, dropoff, pickup, nearest(pickup)), world, body, wait_s) + RESERVE

    if not charge < needed(here):  # also where the base does not know its charge
        return list(stops)
    if (enough := needed(nearest(here))) > 1:
        return None
    first, last = stops
    top_up = Stop(Action.CHARGE, nearest(here), charge=min(1.0, enough + RESERVE / 2))
    return [top_up, Stop(first.action, pickup, first.order, first.code), last]


def _charge_along(places: Sequence[Place], world: World, body: Body, wait_s: float = 0.0) -> float:
    distance_m = DETOUR * sum(float(norms(b.xy - a.xy)) for a, b in itertools.pairwise(places))
    points = np.concatenate([np.linspace(a.xy, b.xy, 50) for a, b in itertools.pairwise(places)])
    climb_m = DETOUR * float(np.diff(world.levels[0].relief.paved(points)).clip(0).sum())
    return charge_for(body, distance_m, distance_m / SLOW_MPS + wait_s, climb_m)
