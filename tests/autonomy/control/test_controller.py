import numpy as np
import pytest
from shapely import LineString

from courier.autonomy.control.controller import Controller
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
