from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st

from courier.core.geometry import norms
from courier.core.profile import Mount
from courier.core.visibility import View
from scans import CENTRED, box_walls, scan_of

ROOM = (-3, -4, 6, 5)  # lopsided, so that a mirrored or turned scan cannot fit it
WALLS = box_walls(*ROOM)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(-180, 180), st.booleans(), st.booleans(), st.integers(90, 1100))
@example(180, False, False, 360)
@example(0, True, False, 360)
@example(0, False, True, 360)
def test_any_mounting_shows_the_same_room(yaw_deg, upside_down, clockwise, beams):
    mount = Mount(frame="lidar", x_m=0.2, y_m=-0.1, yaw_deg=yaw_deg, upside_down=upside_down)
    view = View(scan_of(WALLS, mount=mount, beams=beams, clockwise=clockwise), mount)
    assert len(view.points) == beams
    assert shapely.distance(shapely.box(*ROOM).exterior, shapely.points(view.points)).max() < 0.03
    beyond = view.free_beyond(np.array(((4, -0.1), (0.2, 2), (-4, -0.1), (0.2, -3))))
    assert beyond == pytest.approx((2, 3, -1, 1), abs=0.03)


def test_special_ranges_follow_the_ros_convention():
    ranges = np.array((np.inf, -np.inf, np.nan, 0.0, 0.05, 31.0, -1.0, 2.0))
    view = View(replace(scan_of(beams=8), ranges=ranges), CENTRED)
    assert norms(view.points) == pytest.approx((0.1, 2.0))
    assert view.informative_share == 3 / 8


@pytest.mark.parametrize("header", [{"angle_step": 0.0}, {"angle_step": np.nan}, {"angle_min": np.inf}])
def test_a_broken_header_tells_nothing(header):
    view = View(replace(scan_of(WALLS), **header), CENTRED)
    assert (len(view.points), view.informative_share) == (0, 0.0)
    assert np.isnan(view.free_beyond(np.ones((1, 2)))).all()


def test_a_thin_pole_survives_denoising():
    view = View(scan_of([((1.0, -2), (1.0, 2))], discs=[(0.6, 0, 0.005)]), CENTRED)
    assert norms(view.points).min() == pytest.approx(0.595, abs=1e-3)
