"""Small fleets on the graph-level simulation."""

from functools import cache

from courier.core.profile import load_profile
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.graph_model import GraphFleet, make_robots
from courier.fleet.store import Store
from courier.fleet.travel import spot_of
from courier.world.formats.load import load_world
from courier.world.places import find_place


@cache
def campus():
    return load_world("campus"), load_profile("courier")


def place(name):
    return spot_of(find_place(campus()[0], name))


def dispatcher_of(*robots, store=None, strategy="planner"):
    return Dispatcher(*campus(), store or Store(), robots, strategy)


def fleet_at(*places, absent=(), loss=0.0, **options):
    """Its robots are called a, b and so on."""
    names = "abcdef"[: len(places)]
    dispatcher = dispatcher_of(*names, **options)
    return GraphFleet(dispatcher, make_robots(dispatcher.travel, names, [*map(place, places)], 0, absent), loss)
