"""Docking, with the whole stack in PyBullet and its rendered camera."""

import math
import re

import numpy as np
import pytest

from commands import YARD, courier
from courier.autonomy.mission.mission import Order
from courier.bench.driving.docking import Dockings
from courier.core.geometry import Pose
from courier.core.messages import Phase
from courier.runs.run_config import make_config
from courier.world.model import Marker, Place
from drives import block, start_run

DOOR = Place("Door", 3.0, 0.0, marker=Marker(4, Pose(3.9, 0.0, math.pi)))
MOVED = Marker(4, Pose(3.95, 0.14, math.pi + 0.08))
SQUARE_TO_MOVED = MOVED.pose.compose(Pose(0.9, 0.0, math.pi))


def deliver(start, *hung):
    """Returns the last truth, once the robot waits for its recipient."""
    walls = [block("wall", 5, -4, 5.3, 4), block("wall", -1, 4, 5, 4.3)]
    with start_run((-4, -4, 6, 5), start, walls, places=(DOOR,), markers=hung) as run:
        run.stack.mission.deliver(Order(None, DOOR, "4711"), run.now)
        while run.now < 45 and run.log.status.phase is not Phase.AWAITING_CODE:
            run.tick()
    assert run.log.status.phase is Phase.AWAITING_CODE
    assert run.log.truths[-1].at_fault_contacts == 0
    return run.log.truths[-1]


@pytest.mark.parametrize("start", [Pose(0, 0.5, 0), Pose(3, -2.5, 1.5)], ids=["head on", "from the side"])
def test_it_ends_square_to_the_real_marker_and_not_the_mapped_one(start):
    miss = SQUARE_TO_MOVED.to(deliver(start, MOVED).pose)
    assert math.hypot(miss.x, miss.y) < 0.05
    assert abs(miss.yaw) < math.radians(3)


@pytest.mark.parametrize("hung", [(), (Marker(9, MOVED.pose),)], ids=["no marker", "another marker"])
def test_without_its_marker_the_delivery_ends_by_the_map(hung):
    assert deliver(Pose(1, 0.5, 0), *hung).pose == pytest.approx((3, 0, 0), abs=0.08)


def test_the_benchmark_is_passed_with_the_camera_and_failed_without(tmp_path):
    config = make_config(YARD, pedestrians=0)
    blind = config.model_copy(update={"profile": config.profile.model_copy(update={"camera": None})})
    assert [Dockings(each, 1, ()).run("1", tmp_path)["failure"] for each in (config, blind)] == ["", "off_dock"]


def test_markers_print_on_a3(tmp_path):
    assert courier("markers", "--world", YARD, "--out", "m", home=tmp_path).returncode == 0
    (page,) = re.findall(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", (tmp_path / "m/markers.pdf").read_bytes())
    assert np.array(page, float) * 25.4 / 72 == pytest.approx((297, 420))
