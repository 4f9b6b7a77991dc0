"""Who gets a charger."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from courier.core.energy import CHARGE_PER_S
from courier.core.messages import Spot
from courier.core.tasks import Action
from courier.fleet.robots import Robot
from courier.fleet.rounds import FULL, WORKING_CHARGE
from courier.fleet.travel import Travel

TOP_UP_BELOW = 0.5  # a robot with nothing to do goes to charge
INCUMBENCY = 0.1  # a robot gives up its charger only to one with this much less
OCCUPIED_M = 1.0
OFF_DUTY_SHARE = 0.25  # of a fleet, at most, leaves its work to charge ahead of need


def worth_charging_s(robot: Robot) -> float:
    """A longer wait for its next stop may be spent on a charger. One that is low and empty takes any chance."""
    return 30.0 if robot.charge < WORKING_CHARGE and not robot.orders else 300.0


def next_to_charge(travel: Travel, charges: Mapping[str, float], charging: Collection[str], chargers: int) -> set[str]:
    """Who should leave work now and charge until full, so that the robots do not all run low together.

    That is the emptiest, as soon as any would run low while those emptier than it have their turns.
    """
    queue = sorted((name for name in charges if name not in charging), key=charges.__getitem__)
    if len(charging) >= (slots := min(chargers, math.ceil(OFF_DUTY_SHARE * len(charges)))):
        return set()
    levels = np.array([charges[name] for name in queue])
    waits_s = (FULL - levels[:-1]).cumsum() / CHARGE_PER_S / slots
    is_due = (levels[1:] - travel.charge_for(travel.speed_mps * waits_s, waits_s) < WORKING_CHARGE).any()
    return {queue[0]} if is_due and levels[0] < TOP_UP_BELOW else set()


def usable_chargers(travel: Travel, robots: Collection[Robot]) -> list[Spot]:
    """Those that no broken robot blocks."""
    return [charger for charger in travel.chargers if not any(r.trouble and _blocks(r, charger) for r in robots)]


def share_chargers(travel: Travel, idle: Sequence[Robot], free: list[Spot], short: bool) -> dict[str, Spot]:
    """The emptiest robots get the `free` chargers. `short`: some work lacks the charge."""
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
