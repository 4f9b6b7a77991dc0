import numpy as np
import pytest
import shapely

from courier.autonomy.controller_inputs import ControllerInputs
from courier.core.geometry import Pose
from courier.core.messages import Estimate, Health
from courier.core.profile import load_profile
from courier.world.features import Feature
from courier.world.model import Level, World

POND = World("pond", (Level((-20, -20, 20, 20), (Feature("water", shapely.box(2, -3, 6, 3)),)),))


def gap_to_the_pond_m(map_shift):
    inputs = ControllerInputs(POND, load_profile(), arrival_m=0.2)
    inputs.observe(Estimate(0.0, 0, Pose(), np.eye(3), Pose(), Health.GOOD, map_shift=map_shift))
    return inputs.rims_near(np.zeros(2), 5.0, 0.1)[:, 0].min()


def test_a_hazard_is_nearer_if_misplaced_walls_have_carried_the_pose_away_from_it():
    assert gap_to_the_pond_m((0.4, 0.0)) == pytest.approx(gap_to_the_pond_m((0.0, 0.0)) - 0.4)
