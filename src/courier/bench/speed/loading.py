"""What it costs to open a world and set off on a delivery in it, and how that grows with its area."""

import math
import resource
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely

from courier.autonomy.mission.mission import Order
from courier.bench.runner import Row, figures_by_episode, write_results
from courier.core.geometry import Pose
from courier.runs.delivery_scenario import delivery_on
from courier.runs.lockstep import Lockstep
from courier.runs.run_config import RunConfig
from courier.world.formats.load import load_world
from courier.world.formats.worldfile import save_world
from courier.world.model import Level, World
from courier.world.overlay import moved
from courier.world.routing import Ways

DRIVE_S = 5.0  # simulated: long enough for the robot to set off, so that every stage has loaded its kernels


def measure_loading(config: RunConfig, copies: Sequence[int], out: Path) -> dict[str, Any]:
    """Times are processor seconds. The memory is this whole process's peak, so the smallest world goes first."""
    config.save(out)
    _measure("warm-up", "campus", config)  # or the first world would pay for loading the kernels
    rows = []
    for count in sorted(set(copies)):
        source = config.world
        if count > 1:
            save_world(tiled(load_world(source), count), path := out / f"copies-{count}.yaml")
            source = str(path)
        rows.append(_measure(str(count), source, config))
    summary = {"copies": figures_by_episode(rows)}
    write_results(out, f"Loading {Path(config.world).name}", rows, summary)
    return summary


def _measure(name: str, source: str, config: RunConfig) -> Row:
    clock = [time.process_time()]
    laps: dict[str, float] = {}

    def lap(part: str) -> None:
        clock.append(time.process_time())
        laps[f"{part}_s"] = round(clock[-1] - clock[-2], 3)

    world = load_world(source)
    lap("open")
    ways = Ways(world, config.profile)
    ways.roadmap(0)
    lap("roadmap")
    delivery = delivery_on(ways, config)
    lap("route")
    with Lockstep(delivery.scenario, config.settings) as run:
        run.simulator.dress()  # as it would be once the camera is needed
        lap("simulator_and_stack")
        run.stack.mission.deliver(Order(delivery.start, delivery.end, code="4711"), run.now)
        while run.now < DRIVE_S:
            run.tick()
        lap("driving")
    truth = run.log.truths[-1]
    return {
        "episode": name,
        "success": int(not run.log.status.failure),
        "seconds": round(clock[-1] - clock[0], 2),
        "contacts": truth.contacts,
        "at_fault_contacts": truth.at_fault_contacts,
        "hectares": round(shapely.box(*world.levels[0].bounds).area / 10_000, 1),
        "features": len(world.levels[0].features),
        "route_m": round(delivery.length_m),
        **laps,
        "peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def tiled(world: World, copies: int) -> World:
    """The ground floor so many times, in a full rectangle. Only the first copy has upper floors and markers."""
    rows = max(count for count in range(1, math.isqrt(copies) + 1) if copies % count == 0)
    (ground, *upper), places = world.levels, list(world.places)
    (west, south, east, north), features = ground.bounds, list(ground.features)
    for number in range(1, copies):
        column, row = divmod(number, rows)
        copy = moved(world, Pose(column * (east - west), row * (north - south)))
        features += (
            replace(f, name=f.name and f"{f.name} #{number}") for f in copy.levels[0].features if f.kind != "lift"
        )
        places += (replace(p, name=f"{p.name} #{number}", marker=None) for p in copy.places if p.level == 0)
    bounds = west, south, west + copies // rows * (east - west), south + rows * (north - south)
    return replace(world, levels=(Level(bounds, tuple(features)), *upper), places=tuple(places))
