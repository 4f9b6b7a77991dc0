"""The shipped profiles against what their makers' drivers and configurations do."""

from contextlib import closing

import numpy as np
import pytest

from courier.autonomy.intake.returns import with_open_space
from courier.core.files import write_yaml
from courier.core.geometry import Pose
from courier.core.profile import load_profile
from courier.core.readings import Scan
from courier.core.visibility import View
from courier.testing.standin.bases import BASES
from courier.testing.standin.device import Device
from courier.world.formats.load import load_world


def test_a_turtlebot3_trims_its_scan_and_says_nan_between_returns_and_its_profile_reads_both_as_open(tmp_path):
    walls = [{"kind": "wall", "line": [[-1, y], [1, y]], "width": 0.1} for y in (-2, 2)]
    write_yaml(tmp_path / "lane.yaml", {"bounds": [-30, -30, 30, 30], "features": walls})
    with closing(Device(BASES["turtlebot3"], load_world(tmp_path / "lane.yaml"), Pose())) as device:
        scan = next(reading for reading in device.run(1.0) if isinstance(reading, Scan))
    assert (scan.angle_min > 1, np.mean(np.isnan(scan.ranges)) > 0.4, np.isinf(scan.ranges).any()) == (
        True,
        True,
        False,
    )
    lidar = load_profile("turtlebot3").lidar
    free_m = View(with_open_space(scan, lidar), lidar).free_beyond(np.array([(1.0, 0), (-1.0, 0), (0, 1.0)]))
    assert free_m == pytest.approx([7, 7, 0.95], abs=0.1)


def test_the_jackal_counts_on_no_quicker_turn_ramp_than_clearpath_configures():
    assert load_profile("jackal").limits.turn_acceleration_rps2 <= 4
