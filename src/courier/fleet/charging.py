"""Who gets a charger."""

import math
from collections.abc import Sequence

from courier.fleet.robots import Robot
from courier.fleet.rounds import FULL, WORKING_CHARGE
from courier.fleet.travel import Travel
from courier.messages import Spot
from courier.tasks import Action

TOP_UP_BELOW = 0.5  # a robot with nothing to do goes to charge
INCUMBENCY = 0.1  # a robot gives up its charger only to one with this much less
OCCUPIED_M = 1.0


def worth_charging_s(robot: Robot) -> float:
    """A longer wait for its next stop may be spent on a charger. One that is low and empty takes any chance."""
    return 30.0 if robot.charge < WORKING_CHARGE and not robot.orders else 300.0


def share_chargers(travel: Travel, idle: Sequence[Robot], broken: Sequence[Robot], short: bool) -> dict[str, Spot]:
    """The emptiest robots get the chargers that no broken one blocks. `short`: some work lacks the charge."""
    free = [charger for charger in travel.chargers if not any(_blocks(robot, charger) for robot in broken)]
    needy = [r for r in idle if r.is_doing(Action.CHARGE) or r.charge < (FULL - 0.01 if short else TOP_UP_BELOW)]
    chosen = sorted(needy, key=lambda robot: robot.charge - INCUMBENCY * robot.is_doing(Action.CHARGE))[: len(free)]
    shares = {}
    for robot in sorted(chosen, key=lambda robot: not robot.is_doing(Action.CHARGE)):
        assert robot.place
        own = robot.task.place if robot.task and robot.task.place in free else None
        shares[robot.name] = own or free[travel.rides([robot.place], free).seconds.argmin()]
        free.remove(shares[robot.name])
    return shares


def _blocks(robot: Robot, charger: Spot) -> bool:
    at = robot.place
    return bool(at and at.level == charger.level and math.hypot(at.x - charger.x, at.y - charger.y) < OCCUPIED_M)
