"""A node that loads a kernel while the robot moves stalls for 20 ms, or for seconds if it has to compile it."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from courier.core.geometry import Pose, Twist
from courier.core.messages import OperatorInput
from courier.core.readings import Scan
from courier.sim.scripted import Replay, Tracks
from drives import block, start_run
from late_kernels import kernels_loaded_late


@pytest.fixture(scope="module")
def recording():
    """The messages of each tick, on the way to a door past someone: first by the controller, then by an operator."""
    walls = [block("wall", 3, 0.45, 3.2, 4), block("wall", 3, -4, 3.2, -0.45)]
    tracks = Tracks({0: np.array(((0.0, 2, 3), (6, 1.5, -3)))})
    ticks = []
    with start_run((-4, -4, 9, 4), Pose(), walls, crowd=lambda: Replay(tracks)) as run:
        run.stack.mission.go_to(Pose(6, 0), run.now)
        run.log.add = lambda message: ticks[-1][1].append(message)
        while run.now < 5:
            ticks.append((run.now, []))
            if run.now > 3:
                run.send(OperatorInput(run.now, Twist(0.8, 0.1)))
            run.tick()
    for _, messages in ticks[-20:]:
        for scan in (message for message in messages if isinstance(message, Scan)):
            scan.known_ranges[:30] = np.nan
    return ticks


def test_a_rehearsal_loads_every_kernel_that_its_stage_needs(recording):
    names = ("perception", "policy", "controller", "teleop", "safety")
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        late = dict(zip(names, pool.map(kernels_loaded_late, names, [recording] * len(names)), strict=True))
    assert late == {name: set() for name in names}
