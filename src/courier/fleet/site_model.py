"""All that the fleet works out from a world's map."""

from functools import lru_cache
from typing import NamedTuple

from courier.core.profile import Profile
from courier.fleet.footpaths import Footpaths
from courier.fleet.parking import Parking
from courier.fleet.travel import Travel
from courier.world.model import World


class SiteModel(NamedTuple):
    travel: Travel
    parking: Parking
    footpaths: Footpaths


@lru_cache(2)
def site_model(world: World, profile: Profile) -> SiteModel:
    """It holds nothing that a run changes, so runs in one world share it."""
    travel = Travel(world, profile)
    return SiteModel(travel, Parking(travel), Footpaths(travel))
