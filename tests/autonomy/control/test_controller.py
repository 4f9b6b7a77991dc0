import numpy as np
import pytest
from shapely import LineString

from courier.autonomy.control.controller import Controller
from courier.autonomy.controller_inputs import ControllerInputs
from courier.core.geometry import Pose, Twist, resample
from courier.core.messages import BaseCommand, Estimate, Goal, Health, Leg, Obstacles, People, Route
from courier.core.profile import load_profile
from courier.core.readings import Odometry
from courier.core.settings import load_settings
from courier.world.features import Feature
from courier.world.model import Level, World

ZEBRA = Feature("crossing", LineString([(-3, 0), (3, 0)]), 4.0, name="Zebra")
WORLD = World("street", (Level((-20, -20, 20, 20), (ZEBRA,)),))
UNDER_WAY = Twist(1.2, 0.0)


def speed_asked_on_the_road(position, velocity):
    controller, sigma = Controller(WORLD, load_profile(), load_settings()), np.array([0.05])
    controller.plan[:] = UNDER_WAY
    for message in (
        BaseCommand(0.0, UNDER_WAY),
        Odometry(1.0, Pose(), UNDER_WAY),
        Estimate(1.0, 0, Pose(), np.eye(3) * 1e-4, Pose(), Health.GOOD),
        Obstacles(1.0, np.empty((0, 2))),
        People(1.0, np.array([1]), np.array([position], float), np.array([velocity], float), sigma, sigma),
        Goal(1.0, 1, 0, 8.0, 0.0, through=("Zebra",)),
        Route(1.0, 1, (Leg(0, resample(np.array([(0.0, 0.0), (8.0, 0.0)]), 0.2)),)),
    ):
        controller.observe(message, 1.0)
    return controller.step(1.0)[0].twist.v


def test_it_does_not_brake_on_a_road_for_someone_at_its_heels():
    assert speed_asked_on_the_road((-0.8, 0), (1.7, 0)) > 1


@pytest.mark.parametrize("velocity", [(0, 0), (-1.4, 0)])
def test_it_still_brakes_there_for_someone_ahead(velocity):
    assert speed_asked_on_the_road((1.0, 0), velocity) == 0


def test_it_finishes_its_turn_at_the_goal_though_the_pose_drifts_out_of_the_tolerance():
    inputs, commands = ControllerInputs(WORLD, load_profile(), arrival_m=0.12), []
    inputs.observe(Goal(0.0, 1, 0, 0.0, 0.0, 1.5))
    for off_m in (0.13, 0.119, 0.13, 0.25):
        inputs.observe(Estimate(0.0, 0, Pose(off_m), np.eye(3), Pose(off_m), Health.GOOD))
        commands.append(inputs.finishing_command(Pose(off_m)))
    assert commands == [None, Twist(0, 1), Twist(0, 1), None]
