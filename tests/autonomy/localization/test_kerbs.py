import numpy as np
import pytest
import shapely

from courier.autonomy.localization.kerbs import match_kerbs
from courier.core.geometry import Pose
from courier.core.messages import Footing, HeightMap
from courier.world.features import Feature
from courier.world.model import Level

LEVEL = Level((-50, -50, 50, 50), (Feature("street", shapely.LineString([(-40, -4), (40, -4)]), 6.0),))  # up to y = −1
DOUBT = np.diag((1.5, 1.5, 0.05)) ** 2


def seen(pose, footing, length_m=6.0):
    """From the pavement or from the street, in a frame that has this true pose on the map."""
    cells = np.dstack(np.meshgrid(*[0.2 * np.arange(48) - 4.7] * 2))
    x, y = np.moveaxis(pose.apply(cells), -1, 0)
    beyond_m = (-1 - y) * (1 if footing is Footing.DROP else -1)
    footings = np.where(beyond_m < 0, Footing.DRIVABLE, np.where(beyond_m < 0.5, footing, Footing.UNSEEN))
    footings[np.abs(x - pose.x) > length_m / 2] = Footing.UNSEEN
    return HeightMap(0.0, (-4.8, -4.8), 0.2, footings, np.where(footings == Footing.DRIVABLE, 0.0, np.nan))


@pytest.mark.parametrize("yaw", [0.0, 0.4, 2.3])
@pytest.mark.parametrize(("y", "footing"), [(0.5, Footing.DROP), (-2.0, Footing.STEP)])
def test_a_kerb_tells_the_way_across_the_street_and_nothing_of_the_way_along_it(yaw, y, footing):
    shift, information = match_kerbs(LEVEL, seen(Pose(3, y, yaw), footing), Pose(4, y + 1.7, yaw), DOUBT)
    assert shift == pytest.approx((0, -1.7), abs=0.15)
    assert information[0, 0] < 1e-6 < information[1, 1]


def test_a_short_edge_or_one_that_is_too_far_off_is_no_kerb():
    assert not match_kerbs(LEVEL, seen(Pose(3, 0.5), Footing.DROP, length_m=1.5), Pose(3, 1.5), DOUBT)
    assert not match_kerbs(LEVEL, seen(Pose(3, 0.5), Footing.DROP), Pose(3, 3.0), DOUBT / 100)
