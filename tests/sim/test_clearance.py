import numpy as np
import pytest
import shapely

from courier.core.geometry import Pose
from courier.core.motion.footprint import corners
from courier.core.profile import load_profile
from courier.sim.clearance import MAX_CLEARANCE_M, Clearance


def test_the_clearance_is_shapelys_distance_on_each_level():
    rng, body = np.random.default_rng(0), load_profile().body
    posts = shapely.buffer(shapely.points(rng.uniform(-15, 15, (40, 2))), 0.4, quad_segs=2)
    levels = [*posts, shapely.box(-40, 3, 40, 3.1)], []
    clearance = Clearance([shapely.STRtree(solids) for solids in levels], body)
    gaps = []
    for x in np.linspace(-30, 30, 400):
        pose = Pose(x, 8 * np.sin(x / 3), rng.uniform(-3, 3))
        outline = shapely.Polygon(corners(np.array([pose]), body.outline)[0])
        gaps.append(min(MAX_CLEARANCE_M, *shapely.distance(levels[0], outline)))
        assert clearance.at(pose, 0) == pytest.approx(gaps[-1], abs=1e-9)
    assert {0.0, MAX_CLEARANCE_M} < set(gaps)
    assert clearance.at(pose, 1) == MAX_CLEARANCE_M
