"""How fast the stack is on one core: a whole delivery, the MPC step, and a long route.

Single calls are timed by the processor time that they use. By the wall clock, a busy machine would stretch a long call
more than a short one, and flatter the comparison with the peer.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import shapely

from courier.autonomy.control.mppi import Mppi
from courier.autonomy.control.rollouts import Weights
from courier.autonomy.control.timing_problem import PEOPLE, crowded_scene
from courier.autonomy.planning.planner import Planner
from courier.bench.runner import NO_CONTACTS, Row, write_results
from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.core.messages import Goal
from courier.runs.delivery import judge, run_in_process
from courier.runs.delivery_scenario import make_delivery
from courier.runs.lockstep import Lockstep
from courier.runs.run_config import RunConfig
from courier.sim.randomization import stream
from courier.world.features import Feature
from courier.world.model import Level, World
from courier.world.routing import Ways

T = TypeVar("T")

SAMPLES, STEPS = 2000, 56
SCENES, STEPS_PER_SCENE, PEER_STEPS_PER_SCENE, FIELDS_PER_SCENE = 10, 100, 4, 10
BLOCKS, BLOCK_M, ROUTES = 12, 80.0, 10
PEER_HINT = "Not installed. To compare, run `pip install --target DIR pytorch-mppi` and set PYTHONPATH=DIR."


class Stopwatch:
    """Processor seconds for each call, by the name of the measurement."""

    def __init__(self) -> None:
        self.laps: dict[str, list[float]] = defaultdict(list)

    def once(self, name: str, call: Callable[[], T]) -> T:
        began = time.process_time()
        result = call()
        self.laps[name].append(time.process_time() - began)
        return result

    def repeat(self, name: str, call: Callable[[], object], times: int) -> None:
        call()  # to warm the kernels and the caches
        for _ in range(times):
            self.once(name, call)

    def ms(self, name: str, percentile: float = 50) -> float:
        return round(1000 * float(np.percentile(self.laps[name], percentile)), 3)

    def rows(self) -> list[Row]:
        return [
            {"episode": name, "success": 1, "seconds": round(sum(laps), 4), **NO_CONTACTS}
            | {"repeats": len(laps), "median_ms": self.ms(name), "p99_ms": self.ms(name, 99)}
            for name, laps in self.laps.items()
        ]


def measure_speed(config: RunConfig, out: Path) -> dict[str, Any]:
    """Take every measurement, write the results in `out`, and return their summary."""
    config.save(out)
    watch = Stopwatch()
    with one_core():
        summary, verdict = _time_delivery(config, watch)
        summary |= _time_mpc(config, watch) | _time_routes(config, watch)
    delivery, *others = watch.rows()
    write_results(out, "Speed on one core", [delivery | verdict, *others], summary)
    return summary


@contextmanager
def one_core() -> Iterator[None]:
    """Keep the whole process, with the threads that libraries have started, on one core."""

    def pin(cores: set[int]) -> None:
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), cores)

    allowed, opencv_threads = os.sched_getaffinity(0), cv2.getNumThreads()
    cv2.setNumThreads(1)
    pin({max(allowed)})
    try:
        yield
    finally:
        pin(allowed)
        cv2.setNumThreads(opencv_threads)


def _time_delivery(config: RunConfig, watch: Stopwatch) -> tuple[dict[str, Any], Row]:
    delivery = make_delivery(config)
    with Lockstep(delivery.scenario, config.settings) as run:
        run_in_process(run, delivery)  # all of it, untimed: some kernels are first needed far into a delivery
    with Lockstep(delivery.scenario, config.settings) as run:
        began = time.perf_counter()
        watch.once("delivery", partial(run_in_process, run, delivery))
        wall_s, sim_s, parts_s = time.perf_counter() - began, run.now, run.busy_s | run.stack.busy_s
    parts_s["messages and log"] = wall_s - sum(parts_s.values())
    result = judge(delivery, run.log)
    summary = {
        "delivered": result["delivered"],
        "real_time_factor": round(sim_s / wall_s, 2),
        "core_share": round(watch.laps["delivery"][0] / wall_s, 2),  # below 1, other programs slowed the delivery
        "ms_per_simulated_second": {part: round(1000 * busy_s / sim_s, 2) for part, busy_s in parts_s.items()},
    }
    verdict = {name: result[name] for name in ("contacts", "at_fault_contacts")}
    return summary, {"success": int(result["delivered"]), **verdict}


def _time_mpc(config: RunConfig, watch: Stopwatch) -> dict[str, Any]:
    has_peer = find_spec("pytorch_mppi") is not None
    weights, rng = Weights(), stream(config.seed, "crowded scenes")
    for _ in range(SCENES):  # the two take turns, so that they meet the same machine
        scene, fields = crowded_scene(config.profile, config.settings, STEPS, rng)
        watch.repeat("build_fields", fields, FIELDS_PER_SCENE)
        watch.repeat("mpc_step", partial(Mppi(SAMPLES, STEPS, weights, config.seed).step, *scene), STEPS_PER_SCENE)
        if has_peer:
            from courier.bench.speed.mppi_peer import PeerMppi

            watch.repeat("peer_step", PeerMppi(SAMPLES, STEPS, weights, *scene).step, PEER_STEPS_PER_SCENE)
    summary = {
        "mpc_step_ms": watch.ms("mpc_step"),
        "mpc_step_p99_ms": watch.ms("mpc_step", 99),
        "build_fields_ms": watch.ms("build_fields"),
        "mpc_problem": {"samples": SAMPLES, "steps": STEPS, "people": PEOPLE},
    }
    if not has_peer:
        return summary | {"peer": PEER_HINT}
    return summary | {
        "peer": f"pytorch-mppi {version('pytorch-mppi')} on torch {version('torch')}, eager, float32",
        "peer_step_ms": watch.ms("peer_step"),
        "times_faster_than_peer": round(watch.ms("peer_step") / watch.ms("mpc_step"), 1),
    }


def _time_routes(config: RunConfig, watch: Stopwatch) -> dict[str, Any]:
    level = _town(stream(config.seed, "town"))
    ways = Ways(World("town", (level,)), config.profile)
    watch.once("roadmap", partial(ways.roadmap, 0))
    side_m, lengths_m = BLOCKS * BLOCK_M, list[float]()

    def cross_town() -> None:
        """From the west side to the east, a street further north each time, with nothing remembered."""
        north_m = BLOCK_M * (len(lengths_m) % (BLOCKS - 1))
        planner = Planner(ways, config.profile, config.settings.planning, config.seed)
        goal = Goal(0.0, id=1, x=side_m, y=north_m + BLOCK_M)
        route = planner.plan(Pose(0.0, north_m), goal, np.empty((0, 2)), 0.0)
        if route.failure:
            raise InputError(f"The robot '{config.profile.name}' finds no route across the town: {route.failure}.")
        lengths_m.append(route.length_m)

    watch.repeat("long_route", cross_town, ROUTES)
    return {
        "long_route_ms": watch.ms("long_route"),
        "long_route_length_m": round(float(np.median(lengths_m))),
        "roadmap_building_s": round(watch.laps["roadmap"][0], 2),
    }


def _town(rng: np.random.Generator) -> Level:
    """A square kilometre of footpaths in a grid, with a building and a row of trees in each block."""
    side_m, streets = BLOCKS * BLOCK_M, BLOCK_M * np.arange(BLOCKS + 1)
    ways = [ends for at in streets for ends in (((at, 0), (at, side_m)), ((0, at), (side_m, at)))]
    features = [Feature("footpath", shapely.LineString(ends)) for ends in ways]
    for corner in np.array(list(product(streets[:-1], repeat=2))):
        low, high = corner + rng.uniform(8, 25, 2), corner + BLOCK_M - rng.uniform(8, 25, 2)
        features.append(Feature("building", shapely.box(*low, *high)))
        trunks = corner + np.array(((20, 4), (40, 4), (60, 4))) + rng.uniform(-1, 1, (3, 2))
        features += [Feature("tree", trunk) for trunk in shapely.points(trunks)]
    return Level((-20.0, -20.0, side_m + 20.0, side_m + 20.0), tuple(features))
