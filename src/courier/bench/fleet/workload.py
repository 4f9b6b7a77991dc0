"""Seeded orders that keep a fleet busy."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from courier.core.files import write_csv
from courier.core.settings import Handover
from courier.core.tasks import Action
from courier.fleet.orders import Request
from courier.fleet.rounds import USUAL_HANDOVER, handling_s
from courier.fleet.travel import Travel

BURDEN = 1.0  # a robot gets this many orders in the time that one takes by itself, with the drive to its pickup
HUB_SHARE = 0.4  # of the parcels, which come from the first place as from a mail room
WINDOW = (2.0, 5.0)  # from ready to the deadline, in mean drives between two places with a stop
WEIGHT_KG = (0.5, 6.0)


def make_orders(
    travel: Travel, count: int, robots: int, seed: int, burden: float = BURDEN, handover: Handover = USUAL_HANDOVER
) -> list[Request]:
    """Ready at random moments. The times scale with the world and the robot."""
    places, rng = travel.served_places(), np.random.default_rng(seed)
    drive_s = travel.rides(places, places).seconds.sum() / (len(places) * (len(places) - 1))
    leg_s, requests = drive_s + (handling_s(handover, Action.PICKUP) + handling_s(handover, Action.DROPOFF)) / 2, []
    for ready in np.sort(rng.uniform(0, count * 2 * leg_s / (robots * burden), count)).round().tolist():
        pickup = places[0 if rng.random() < HUB_SHARE else rng.integers(len(places))]
        dropoff = [place for place in places if place != pickup][rng.integers(len(places) - 1)]
        deadline, weight_kg = ready + round(leg_s * rng.uniform(*WINDOW)), round(rng.uniform(*WEIGHT_KG), 1)
        requests.append(Request(pickup.name, dropoff.name, ready, deadline, weight_kg))
    return requests


def write_requests(path: Path, requests: Iterable[Request]) -> None:
    rows = ((each.pickup, each.dropoff, each.ready, each.deadline, each.weight_kg) for each in requests)
    write_csv(path, ("pickup", "dropoff", "ready", "deadline", "weight"), rows)
