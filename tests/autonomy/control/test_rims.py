import numpy as np
import pytest
import shapely

from courier.autonomy.controller_inputs import ControllerInputs
from courier.core.geometry import Pose
from courier.core.messages import Estimate, Health, Leg, Route
from courier.core.profile import load_profile
from courier.world.features import Feature
from courier.world.model import Level, World

POND = World("pond", (Level((-20, -20, 20, 20), (Feature("water", shapely.box(2, -3, 6, 3)),)),))


def gap_to_the_pond_m(map_shift=(0.0, 0.0), sigma_m=0.0, route_to=(0.0, 5.0)):
    inputs = ControllerInputs(POND, load_profile(), arrival_m=0.2)
    inputs.observe(Estimate(0.0, 0, Pose(), np.eye(3) * sigma_m**2, Pose(), Health.GOOD, map_shift=map_shift))
    inputs.observe(Route(0.0, 0, (Leg(0, np.array(((0.0, 0.0), route_to))),)))
    return inputs.rims_near(np.zeros(2), 5.0, 0.1)[:, 0].min()


def test_a_hazard_is_nearer_if_misplaced_walls_have_carried_the_pose_away_from_it():
    assert gap_to_the_pond_m((0.4, 0.0)) == pytest.approx(gap_to_the_pond_m((0.0, 0.0)) - 0.4)


def test_it_keeps_two_sigmas_further_from_a_hazard_but_has_room_to_turn_wherever_its_route_leads():
    assert gap_to_the_pond_m(sigma_m=0.3) == pytest.approx(gap_to_the_pond_m() - 0.6)
    assert gap_to_the_pond_m(sigma_m=0.3, route_to=(1.2, 0.0)) < gap_to_the_pond_m()
    inputs = ControllerInputs(POND, load_profile(), arrival_m=0.2)
    inputs.observe(Estimate(0.0, 0, Pose(), np.eye(3), Pose(), Health.GOOD))
    inputs.observe(Route(0.0, 0, (Leg(0, way := np.array(((0.0, 0.0), (1.2, 0.0), (1.2, 4.0)))),)))
    rims = shapely.multipoints(inputs.rims_near(np.zeros(2), 5.0, 0.1))
    assert rims.distance(shapely.LineString(way)) > load_profile().body.turning_radius_m
