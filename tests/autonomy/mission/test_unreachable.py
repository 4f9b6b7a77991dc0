import numpy as np
import pytest

from courier.autonomy.mission.mission import Mission, Order
from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.messages import Estimate, Health, Site, Zone
from courier.core.settings import load_settings
from courier.world.places import find_place
from graphs import campus


def at_the_cafe():
    world, profile = campus()
    mission, cafe = Mission(world, profile, load_settings().mission), find_place(world, "Cafe")
    here = Pose(cafe.x, cafe.y)
    mission.observe(Estimate(0.0, 0, here, 0.01 * np.eye(3), here, Health.GOOD), 0.0)
    return mission, cafe


@pytest.mark.parametrize("names_the_pickup", [True, False])
def test_an_order_to_the_pond_is_refused_before_loading(names_the_pickup):
    mission, cafe = at_the_cafe()
    with pytest.raises(InputError, match=r"unreachable.*water"):
        mission.deliver(Order(cafe if names_the_pickup else None, find_place(mission.world, "22.8,-7.2"), "2468"), 0.0)
    assert not mission.parcels
    assert mission.deliver(Order(cafe, find_place(mission.world, "Library"), "2468"), 0.0)


def test_an_order_to_a_place_that_a_zone_shuts_off_is_refused_until_the_zone_goes():
    mission, cafe = at_the_cafe()
    order = Order(cafe, library := find_place(mission.world, "Library"), "2468")
    ring = library.xy + np.array(((-3, -3), (3, -3), (3, 3), (-3, 3)))
    mission.observe(Site(0.0, (), (Zone("works", ring),)), 0.0)
    with pytest.raises(InputError, match="'Library' is unreachable"):
        mission.deliver(order, 0.0)
    mission.observe(Site(1.0, (), ()), 1.0)
    assert mission.deliver(order, 1.0)
